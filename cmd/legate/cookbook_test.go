package main_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A recipe is a section of a page that shows a terminal session. The tests follow
// it as a reader would, in an empty folder and with a scratch $HOME:
//
//   - A code block after a line that ends in "`NAME`:" is saved as that file.
//   - In a console block, each line after "$ " is run by sh. It must exit 0, unless
//     the next command is "echo $?".
//   - The lines under a command are all that it prints. "..." stands for any text
//     within a line or, on a line of its own, for any number of lines.
//   - <!-- needs: NAME... --> lists the programs and fences that it cannot do without.
type recipe struct {
	name, text string
}

// pageHome is what the pages call the reader's home folder.
const pageHome = "/home/ops"

var (
	codeBlock    = regexp.MustCompile("(?ms)(?:`([^`\n]+)`:\n\n)?^```(\\w*)\n(.*?)^```$")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	needsComment = regexp.MustCompile(`<!-- needs: (.+) -->`)
	systemPath   = regexp.MustCompile(`(?m)(^|[\s"'=:>])/(etc|var|srv|opt|home|root|run|tmp)\b`)

	// varying matches what differs from run to run: durations, dates and times.
	varying = regexp.MustCompile(`\b\d+(\.\d+)? ?m?s\b|\d{4}-\d\d-\d\d(T[\d:]+Z)?`)
)

func TestCookbook(t *testing.T) { followPage(t, "docs/cookbook.md", 10) }

func TestReadme(t *testing.T) { followPage(t, "README.md", 1) }

func followPage(t *testing.T, page string, atLeast int) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join("../..", page))
	if err != nil {
		t.Fatal(err)
	}
	var recipes []recipe
	for section := range strings.SplitSeq(string(text), "\n## ") {
		if title, _, _ := strings.Cut(section, "\n"); strings.Contains(section, "```console") {
			recipes = append(recipes, recipe{anchor(title), section})
		}
	}
	if len(recipes) < atLeast {
		t.Fatalf("%s has %d recipes, want %d or more", page, len(recipes), atLeast)
	}
	for _, r := range recipes {
		t.Run(r.name, r.follow)
	}
}

func (r recipe) follow(t *testing.T) {
	t.Parallel()
	for _, needs := range needsComment.FindAllStringSubmatch(r.text, -1) {
		need(t, strings.Fields(needs[1])...)
	}
	root, env := privateFolders(t)
	home := filepath.Join(root, "home")
	term := terminal{t: t, home: home, dir: filepath.Join(home, "jobs"), env: env}
	if err := os.Mkdir(term.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, block := range codeBlock.FindAllStringSubmatch(r.text, -1) {
		switch name, language, body := block[1], block[2], block[3]; {
		case language == "console":
			term.replay(body)
		case name != "":
			term.save(name, body)
		}
	}
}

// A terminal is the reader's: a folder to work in, and a home.
type terminal struct {
	t         *testing.T
	home, dir string
	env       []string
}

// scratch moves a page's paths into the scratch home, and stops at any that would be the host's.
func (term terminal) scratch(text string) string {
	if path := systemPath.FindString(strings.ReplaceAll(text, pageHome, "~")); path != "" {
		term.t.Fatalf("a recipe must keep to the home folder, but this names %q:\n%s", path, text)
	}
	return strings.ReplaceAll(text, pageHome, term.home)
}

func (term terminal) save(name, body string) {
	if !filepath.IsLocal(name) {
		term.t.Fatalf("%s is not in the recipe's folder", name)
	}
	path := filepath.Join(term.dir, name)
	mode := os.FileMode(0o644)
	if strings.HasPrefix(body, "#!") {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		term.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(term.scratch(body)), mode); err != nil {
		term.t.Fatal(err)
	}
}

func (term terminal) replay(console string) {
	steps := prompt.Split(console, -1)[1:]
	status := 0
	for i, step := range steps {
		line, want, _ := strings.Cut(step, "\n")
		var got string
		got, status = term.run(fmt.Sprintf("(exit %d); %s", status, term.scratch(line)))
		statusShown := i+1 < len(steps) && strings.HasPrefix(steps[i+1], "echo $?\n")
		if status != 0 && !statusShown {
			term.t.Fatalf("$ %s\nexits %d:\n%s", line, status, got)
		}
		if !shows(want, got) {
			term.t.Errorf("$ %s\nprints:\n%s\nbut the page has:\n%s", line, got, want)
		}
	}
}

func (term terminal) run(line string) (output string, status int) {
	sh := exec.Command("/bin/sh", "-c", line)
	sh.Dir, sh.Env = term.dir, term.env
	out, err := sh.CombinedOutput()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		term.t.Fatal(err)
	}
	return strings.ReplaceAll(string(out), term.home, pageHome), sh.ProcessState.ExitCode()
}

// shows reports whether a page's text is a true picture of some output.
func shows(page, output string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(varying.ReplaceAllString(page, "#")) {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*"))
		}
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(varying.ReplaceAllString(output, "#"))
}

func TestPageMustShowTheTrueOutput(t *testing.T) {
	const output = "ok  first (12ms)\nok  second (1.5s)\ndone\n"
	for page, want := range map[string]bool{
		"ok  first (7ms)\nok  second (9ms)\ndone\n": true,
		"ok  first ...\n...\ndone\n":                true,
		"ok  first ...\ndone\n":                     false,
		"...\nfailed\n":                             false,
		"":                                          false,
	} {
		if shows(page, output) != want {
			t.Errorf("shows(%q) is %v", page, !want)
		}
	}
}
