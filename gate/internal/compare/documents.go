package compare

import (
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare/lazyjson"
)

// documents finds the JSON objects and arrays that have whole lines of text to
// themselves: one document, JSON Lines, or either among banner lines.
func documents(text string) []lazyjson.Value {
	var found []lazyjson.Value
	for rest := strings.TrimPrefix(text, "\ufeff"); rest != ""; _, rest, _ = strings.Cut(rest, "\n") {
		rest = strings.TrimLeft(rest, " \t")
		v, ok := lazyjson.Container(text, len(text)-len(rest))
		if !ok {
			continue
		}
		if after := strings.TrimLeft(text[v.End():], " \t\r"); after == "" || after[0] == '\n' {
			found, rest = append(found, v), after
		}
	}
	return found
}

// collapseDocuments returns text with one placeholder line for each of its
// documents and the space around it.
func collapseDocuments(text string, docs []lazyjson.Value) string {
	if len(docs) == 0 {
		return text
	}
	var b strings.Builder
	from := len(text) - len(strings.TrimPrefix(text, "\ufeff"))
	between := func(to int) {
		part := text[from:to]
		if strings.TrimSpace(part) == "" {
			return
		}
		if b.Len() > 0 {
			_, part, _ = strings.Cut(part, "\n") // the rest of a document's last line
		}
		b.WriteString(strings.TrimRight(part, " \t"))
	}
	for _, doc := range docs {
		between(doc.Offset)
		b.WriteString("<JSON>\n")
		from = doc.End()
	}
	between(len(text))
	return b.String()
}
