package ruby

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// The parser is source.rb, followed by check.rb and sites.rb or by survey.rb.
var (
	//go:embed source.rb
	sourceSource string
	//go:embed sites.rb
	sitesSource string
	//go:embed check.rb
	checkSource string
	//go:embed survey.rb
	surveySource string
)

// A record is one line to or from the parser. Its fields travel in hexadecimal, so that the parser needs no library
// and no byte needs care. The first says what the record is.
type record []string

func (r record) text(i int) string {
	if i < len(r) {
		return r[i]
	}
	return ""
}

func (r record) number(i int) int {
	n, _ := strconv.Atoi(r.text(i))
	return n
}

func (r record) appendTo(b []byte) []byte {
	for _, field := range r {
		b = append(hex.AppendEncode(b, []byte(field)), ',')
	}
	return append(b, '\n')
}

// ask runs program once for each interpreter among the sources, and returns the records about each source.
func ask(ctx context.Context, exec lang.Exec, program string, settings []record, sources []lang.Source) ([][]record, error) {
	answers := make([][]record, len(sources))
	for i, first := range sources {
		if answers[i] != nil {
			continue
		}
		stdin := []byte(sourceSource + program + "\n__END__\n")
		for _, setting := range settings {
			stdin = setting.appendTo(stdin)
		}
		var asked []int
		for j, source := range sources {
			if source.Interpreter == first.Interpreter {
				asked = append(asked, j)
				stdin = record{"file", source.Path, string(source.Data)}.appendTo(stdin)
			}
		}
		stdout, stderr, exit, err := exec(ctx, []string{first.Interpreter, "--disable=gems,rubyopt", "-W0", "-"}, stdin)
		if err != nil {
			return nil, fmt.Errorf("cannot start %s to parse %s: %w", first.Interpreter, first.Name, err)
		}
		files := decode(stdout)
		if exit != 0 || len(files) != len(asked) {
			why, _, _ := bytes.Cut(bytes.TrimSpace(stderr), []byte{'\n'})
			return nil, fmt.Errorf("%s could not parse %s (exit status %d: %s); legate needs CRuby 2.7 or later, which subject.interpreter can name",
				first.Interpreter, sources[asked[min(len(files), len(asked)-1)]].Name, exit, why)
		}
		for n, j := range asked {
			answers[j] = files[n]
		}
	}
	return answers, nil
}

// decode returns the records of each file that the parser finished, up to the first line that is no record.
func decode(stdout []byte) (files [][]record) {
	var records []record
	for line := range strings.Lines(string(stdout)) {
		var rec record
		for field := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), ",") {
			text, err := hex.DecodeString(field)
			if err != nil {
				return files
			}
			rec = append(rec, string(text))
		}
		if records = append(records, rec); rec.text(0) == "done" {
			files, records = append(files, records), nil
		}
	}
	return files
}
