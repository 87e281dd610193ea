package warden

import (
	"bufio"
	"bytes"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestMessagesArriveWholeOrNotAtAll(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, message := range []any{Setup{}, request{}, reply{}} {
		kind := reflect.TypeOf(message)
		for range 50 {
			sent, _ := quick.Value(kind, random)
			wire, got := encode(nil, sent), reflect.New(kind).Elem()
			if err := decode(bufio.NewReader(bytes.NewReader(wire)), got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(sent.Interface(), got.Interface(), cmpopts.EquateEmpty()); diff != "" {
				t.Fatal(diff)
			}
			cut := wire[:random.Intn(len(wire))]
			if decode(bufio.NewReader(bytes.NewReader(cut)), reflect.New(kind).Elem()) == nil {
				t.Fatalf("a %s was read from %d of its %d bytes", kind, len(cut), len(wire))
			}
		}
	}
}
