package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

// vocabulary is the parser's keys and values, by their place in the schema.
var vocabulary = map[string][]string{
	"properties":                             manifestKeys,
	"$defs/subject/properties":               subjectKeys,
	"$defs/rewrite/properties":               rewriteKeys,
	"$defs/protect/properties":               protectKeys,
	"$defs/state/properties":                 stateKeys,
	"$defs/limits/properties":                limitsKeys,
	"$defs/service/properties":               serviceKeys,
	"$defs/reply/properties":                 replyKeys,
	"$defs/state/properties/watch/enum":      watchModes,
	"$defs/stub/properties":                  stubKeys,
	"$defs/scrub/properties":                 scrubKeys,
	"$defs/defaults/properties":              defaultsKeys,
	"$defs/leg/properties":                   legKeys,
	"$defs/expect/properties":                expectKeys,
	"$defs/textMatcher/properties":           textMatcherKeys,
	"$defs/fileMatcher/properties":           fileMatcherKeys,
	"properties/fence/enum":                  fences,
	"$defs/subject/properties/language/enum": languages,
	"$defs/rewrite/properties/watch/enum":    watchModes,
	"$defs/protect/properties/watch/enum":    watchModes,
	"$defs/expect/properties/refused/enum":   refusals,
}

func TestSchemaHasTheParsersVocabulary(t *testing.T) {
	var root any
	must(t, json.Unmarshal(Schema(), &root))
	for place, want := range vocabulary {
		t.Run(place, func(t *testing.T) {
			node := root
			for step := range strings.SplitSeq(place, "/") {
				node = node.(map[string]any)[step]
			}
			var got []string
			switch node := node.(type) {
			case map[string]any:
				got = slices.Collect(maps.Keys(node))
			case []any:
				for _, value := range node {
					got = append(got, value.(string))
				}
			}
			same(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
		})
	}
}

func TestSchemaAgreesWithLoad(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("legate.schema.json", document))
	compiled, err := compiler.Compile("legate.schema.json")
	must(t, err)
	validate := func(text string) error {
		var value any
		must(t, yaml.Unmarshal([]byte(text), &value))
		return compiled.Validate(value)
	}
	for _, text := range []string{
		readFile(t, "testdata/full.yaml"),
		readFile(t, "testdata/world.yaml"),
		manualExample(t),
		withSubject("s.sh"),
		withTop("env:\nstubs:\nprotect:\nscrub:\ndefaults:\nwritable: build\nallow_flags: --pin"),
		withLeg("{run: [x, 1, true, null], timeout: 1.5, tags: a, network: 'no', expect: }"),
		withExpect("{exit: 2, stdout: {json: null}, files: {a: {mode: '0o755'}}, writes: a}"),
	} {
		mustParse(t, text)
		if err := validate(text); err != nil {
			t.Errorf("%v\nin:\n%s", err, text)
		}
	}
	for _, c := range slices.Concat(mistakesOfShape, worldMistakesOfShape) {
		if validate(c.text) == nil {
			t.Errorf("the schema accepts:\n%s", c.text)
		}
	}
}

const manual = "../../../docs/manifest.md"

func manualExample(t *testing.T) string {
	_, rest, _ := strings.Cut(readFile(t, manual), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	return example
}

func TestManualHasTheParsersVocabulary(t *testing.T) {
	text := readFile(t, manual)
	for _, words := range vocabulary {
		for _, word := range words {
			if !strings.Contains(text, "`"+word+"`") {
				t.Errorf("the manual does not mention %s", word)
			}
		}
	}
}
