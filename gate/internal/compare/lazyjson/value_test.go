package lazyjson

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func decode(t *testing.T, source string, v Value) any {
	if source[v.Offset:v.End()] != v.Raw {
		t.Fatalf("%q is not at %d", v.Raw, v.Offset)
	}
	object, array := map[string]any{}, []any{}
	for m := range v.Members() {
		object[m.Key] = decode(t, source, m.Value)
		array = append(array, object[m.Key])
	}
	switch {
	case v.IsObject():
		return object
	case v.IsArray():
		return array
	case v.IsString():
		if again := (Value{Raw: Quote(v.Text())}); again.Text() != v.Text() {
			t.Fatalf("%s does not survive Quote", v.Raw)
		}
		return v.Text()
	case v.IsNumber():
		return json.Number(v.Raw)
	}
	return map[string]any{"true": true, "false": false}[v.Raw]
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		` { "a" : [ 1 , -2.5e3,{}, [ ] ] ,"":null,"b\"]":"\\"}`, `["\ud83d\ude00\u00e9\/\b\f\n\r\t\u0001",true,false]`,
		`1`, `""`, `{"a":1} x`, `{"a":`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		v, err := Parse(source)
		if err != nil {
			if json.Valid([]byte(source)) && len(source) < 2*maxDepth {
				t.Fatal(err)
			}
			return
		}
		var want any
		decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(source, "\ufeff")))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil {
			t.Fatal(err)
		}
		got := decode(t, source, v)
		if encoded, _ := json.Marshal(want); !strings.Contains(string(encoded), "\ufffd") && !cmp.Equal(got, want) {
			t.Fatal(cmp.Diff(want, got))
		}
	})
}

func TestSameScalar(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"1", "1.0"}: true, {"1200", "1.2E+3"}: true, {"0.010", "1e-2"}: true, {"-0", "0e5"}: true,
		{"10e999999999999999999998", "1e999999999999999999999"}: true, {`"é"`, `"\u00e9"`}: true,
		{"9007199254740993", "9007199254740992"}: false, {"0.1", "0.10000000000000000001"}: false,
		{"1", "-1"}: false, {"1", "10"}: false, {"1", `"1"`}: false, {"null", "false"}: false,
		{`"\udc80"`, `"\udc81"`}: false, {"\"\xff\"", "\"\xfe\""}: false,
	} {
		if got := SameScalar(Value{Raw: pair[0]}, Value{Raw: pair[1]}); got != want {
			t.Errorf("%q: got %v", pair, got)
		}
	}
}
