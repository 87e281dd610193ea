package rewrite

import (
	"github.com/legate-ci/legate/rewrite/internal/javascript"
	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/perl"
	"github.com/legate-ci/legate/rewrite/internal/python"
	"github.com/legate-ci/legate/rewrite/internal/ruby"
	"github.com/legate-ci/legate/rewrite/internal/shell"
)

// languages lists what can be rewritten.
func languages() []lang.Language {
	return []lang.Language{python.New(), shell.New(), javascript.New(), ruby.New(), perl.New()}
}

// languageNames returns the names that [Subject.Language] may have.
func languageNames() []string {
	var names []string
	for _, l := range languages() {
		names = append(append(names, l.Identity().Name), l.Identity().Aliases...)
	}
	return names
}
