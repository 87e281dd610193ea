package manifest

import (
	_ "embed"
	"strings"
)

//go:embed schema.json
var schema string

// Schema returns the manifest's JSON Schema, for editors. It knows every key
// and type; what takes more, such as an unset variable, only [Load] finds.
func Schema() []byte {
	return []byte(strings.Replace(schema, "FENCES", strings.Join(fences, `", "`), 1))
}
