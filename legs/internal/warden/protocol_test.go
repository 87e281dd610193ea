package warden

import (
	"bytes"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/legate-ci/legate/legs/internal/wire"
)

func TestMessagesArriveWholeOrNotAtAll(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, message := range []any{setup{}, request{}, reply{}} {
		kind := reflect.TypeOf(message)
		for range 50 {
			sent, _ := quick.Value(kind, random)
			address, got := reflect.New(kind), reflect.New(kind)
			address.Elem().Set(sent)
			encoded := wire.Append(nil, address.Interface())
			if err := wire.Read(bytes.NewReader(encoded), got.Interface()); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(sent.Interface(), got.Elem().Interface(), cmpopts.EquateEmpty()); diff != "" {
				t.Fatal(diff)
			}
			cut := encoded[:random.Intn(len(encoded))]
			if wire.Read(bytes.NewReader(cut), reflect.New(kind).Interface()) == nil {
				t.Fatalf("a %s was read from %d of its %d bytes", kind, len(cut), len(encoded))
			}
		}
	}
}
