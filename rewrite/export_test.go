package rewrite

import (
	"path"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// AllLanguages lets tests reach each language directly.
func AllLanguages() []lang.Language { return languages() }

// Detect returns the language of the file at an absolute path, or nil.
func Detect(name string, data []byte) (lang.Language, lang.Source) {
	s, _ := detect("/", File{Name: path.Clean(name)[1:], Data: data}, "", "")
	s.defaultInterpreter(s)
	return s.language, s.Source
}

// Judge reads evidence records.
func Judge(rt *lang.Runtime, records string) ([]Evidence, error) { return judge(rt, records) }
