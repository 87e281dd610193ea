package javascript

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

//go:embed programs/check.cjs
var checkProgram string

// A check is the question of whether a file parses, and then the answer.
type check struct {
	file  *file
	fault *lang.Problem
}

// newCheck starts from the scanner's answer, which stands unless Node.js has one.
func newCheck(f *file) *check {
	c := &check{file: f}
	if f.fault != nil && !f.ambient() {
		c.fault = &lang.Problem{Reason: lang.SyntaxError, Line: f.line(f.fault.Offset), Message: f.fault.Message}
	}
	return c
}

// runChecks asks each Node.js once about all of its files. Other interpreters
// are not asked: they have no way to parse a file without loading the project.
func runChecks(ctx context.Context, exec lang.Exec, checks []*check) error {
	var nodes []string
	batches := map[string][]*check{}
	for _, c := range checks {
		node := c.file.Interpreter
		if !strings.HasPrefix(path.Base(node), "node") || c.file.ambient() {
			continue
		}
		if batches[node] == nil {
			nodes = append(nodes, node)
		}
		batches[node] = append(batches[node], c)
	}
	for _, node := range nodes {
		if err := askNode(ctx, exec, node, batches[node]); err != nil {
			return fmt.Errorf("checking syntax with %s: %w", node, err)
		}
	}
	return nil
}

type question struct {
	Source string   `json:"source"`
	Typed  bool     `json:"typed"`
	Goals  []string `json:"goals"`
}

type answer struct {
	Unknown bool   // this Node.js cannot tell
	Message string // empty if the file parses
	Line    int
	Module  string // the JavaScript of an ES module whose error has no line
}

// goals are the module systems under which the file may run, the likeliest first.
func (f *file) goals() []string {
	switch ext := path.Ext(f.Name); {
	case ext == ".cjs" || ext == ".cts":
		return []string{"commonjs"}
	case f.module():
		return []string{"module"}
	case f.fault != nil && (bytes.Contains(f.Data, []byte("import ")) || bytes.Contains(f.Data, []byte("export "))):
		return []string{"module", "commonjs"}
	}
	return []string{"commonjs", "module"}
}

func askNode(ctx context.Context, exec lang.Exec, node string, checks []*check) error {
	questions := make([]question, len(checks))
	for i, c := range checks {
		questions[i] = question{strings.TrimPrefix(string(c.file.Data), "\uFEFF"), c.file.typed, c.file.goals()}
	}
	data, err := json.Marshal(questions)
	if err != nil {
		return err
	}
	program := slices.Concat([]byte(checkProgram+"answer("), data, []byte(");\n"))
	stdout, stderr, exit, err := exec(ctx, []string{node, "--experimental-vm-modules", "--no-warnings", "-"}, program)
	if err != nil {
		return err
	}
	const badOption = 9
	if exit == badOption || exit != 0 && bytes.Contains(stderr, []byte("SyntaxError")) { // the check itself is too new for it
		return errors.New("it is not Node.js 14 or later; set subject.interpreter to one that is")
	}
	var answers []answer
	if exit != 0 || json.Unmarshal(stdout, &answers) != nil || len(answers) != len(checks) {
		return fmt.Errorf("no answer (exit status %d): %.300s", exit, bytes.TrimSpace(stderr))
	}
	for i, a := range answers {
		switch c := checks[i]; {
		case a.Unknown:
		case a.Message == "":
			c.fault = nil
		default:
			if a.Module != "" {
				a.Line = moduleErrorLine(ctx, exec, node, a.Module)
			}
			c.fault = &lang.Problem{Reason: lang.SyntaxError, Line: a.Line, Message: a.Message}
		}
	}
	return nil
}

// moduleErrorLine returns the line of an ES module's syntax error, or 0.
// Only node --check prints it.
func moduleErrorLine(ctx context.Context, exec lang.Exec, node, source string) int {
	_, stderr, _, err := exec(ctx, []string{node, "--input-type=module", "--check"}, []byte(source))
	found := regexp.MustCompile(`(?m)^\[stdin\]:(\d+)$`).FindSubmatch(stderr)
	if err != nil || found == nil {
		return 0
	}
	line, _ := strconv.Atoi(string(found[1]))
	return line
}
