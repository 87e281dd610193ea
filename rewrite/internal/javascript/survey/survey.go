// Package survey tells what it can about a JavaScript or TypeScript script
// without running it: see [Read]. Its findings are suggestions for a manifest,
// so it may guess, as the rewrite may not.
package survey

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/javascript/syntax"
	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// Read surveys a script, given its scan and a way to turn offsets into lines.
func Read(script lang.Source, file *syntax.File, line func(offset int) int) lang.Survey {
	source := string(script.Data)
	return lang.Survey{
		Constants: constants(script, file, line),
		Env:       environment(source),
		Helpers:   helpers(file.Imports),
		Options:   options(source, file.Literals),
	}
}

func constants(script lang.Source, file *syntax.File, line func(int) int) (found []lang.Candidate) {
	e := evaluator{script: script.Path, known: map[string]value{}}
	written := writtenNames(string(script.Data))
	pathName := regexp.MustCompile(`(?:^|_)(?:PATH|FILE|DIR|FOLDER|DB)$|[a-z](?:Path|File|Dir|Folder)$`)
	for _, a := range file.Assignments {
		if a.Form != syntax.Plain || a.Name == "__dirname" || a.Name == "__filename" {
			continue
		}
		v := e.evaluate(string(script.Data[a.Value.Start:a.Value.End]))
		if earlier := e.known[a.Name]; earlier.known && earlier.text != "" {
			continue
		}
		e.known[a.Name] = v
		named := pathName.MatchString(a.Name) || slices.Contains(written, a.Name)
		if !v.looksLikePath() && (!named || v.known && v.text == "") {
			continue
		}
		c := lang.Candidate{Name: a.Name, Line: line(a.Target.Start), Written: slices.Contains(written, a.Name)}
		if v.known {
			c.Value = v.text
		}
		if slices.ContainsFunc(found, func(other lang.Candidate) bool { return other.Name == v.from }) && v.from != a.Name {
			c.DerivedFrom = v.from
		}
		found = append(found, c)
	}
	return found
}

// groups returns every group that pattern captures in text.
func groups(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, slices.DeleteFunc(match[1:], func(group string) bool { return group == "" })...)
	}
	return found
}

// writtenNames are the names that are passed where fs takes a path to change.
func writtenNames(source string) []string {
	const (
		name = `\s*(?:[\w$]+\.)*([\w$]+)\s*`
		call = `(?:Sync)?\(`
	)
	first := groups(`\b(?:writeFile|appendFile|createWriteStream|mkdir|rm|rmdir|unlink|truncate|rename|outputFile|writeJson)`+call+name+`[,)]`, source)
	second := groups(`\b(?:rename|copyFile|cp|symlink|link)`+call+`(?:[^(),]|\([^()]*\))*,`+name+`[,)]`, source)
	opened := groups(`\bopen`+call+name+`,\s*["'](?:[wa]|r\+)`, source)
	return slices.Concat(first, second, opened)
}

func environment(source string) []string {
	names := groups(`\benv(?:\??\.([A-Za-z_]\w*)|\[["']([A-Za-z_]\w*)["']\])`, source)
	for _, pattern := range groups(`\{([^{}]*)\}\s*=\s*process\.env\b`, source) {
		names = append(names, groups(`(?:^|,)\s*([A-Za-z_]\w*)`, pattern)...)
	}
	return names
}

// helpers lists the files that each relative or absolute specifier may mean.
func helpers(specifiers []string) (files []string) {
	for _, specifier := range specifiers {
		if !strings.HasPrefix(specifier, "./") && !strings.HasPrefix(specifier, "../") && !path.IsAbs(specifier) {
			continue
		}
		file := path.Clean(specifier)
		switch ext := path.Ext(file); ext {
		case ".js", ".cjs", ".mjs": // TypeScript names a file by what it compiles to
			files = append(files, file, strings.TrimSuffix(file, "js")+"ts")
		case ".ts", ".cts", ".mts", ".json":
			files = append(files, file)
		default:
			for _, suffix := range []string{".js", ".ts", ".json", "/index.js", "/index.ts"} {
				files = append(files, file+suffix)
			}
		}
	}
	return files
}

// options finds "--flag" and "-n, --dry-run <x>", and the keys by which
// util.parseArgs and its like declare options.
func options(source string, literals []syntax.Literal) (found []string) {
	option := regexp.MustCompile(`^--?[A-Za-z][\w-]*$`)
	key := regexp.MustCompile(`^[a-z]+(-[a-z]+)+$`)
	keyed := regexp.MustCompile(`\b(parseArgs|yargs|minimist)\b`).MatchString(source)
	for _, l := range literals {
		switch {
		case strings.HasPrefix(l.Text, "-"):
			words := strings.FieldsFunc(l.Text, func(r rune) bool { return strings.ContainsRune(", |=", r) })
			found = append(found, slices.DeleteFunc(words, func(word string) bool { return !option.MatchString(word) })...)
		case keyed && key.MatchString(l.Text):
			found = append(found, "--"+l.Text)
		}
	}
	if keyed {
		for _, name := range groups(`\b([a-z]+)\s*:\s*\{\s*type\s*:\s*["']boolean`, source) {
			found = append(found, "--"+name)
		}
	}
	return found
}
