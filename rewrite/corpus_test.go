//go:build corpus

package rewrite_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/legate-ci/legate/rewrite"
	"github.com/legate-ci/legate/rewrite/internal/lang"
)

const (
	batchSize     = 25
	namesPerFile  = 3
	largestSource = 1 << 20
)

var (
	constantName = regexp.MustCompile(`^[A-Z][A-Z0-9_]{2,}$`)
	pathLiteral  = regexp.MustCompile(`["'= >](/(?:etc|var|usr|tmp|run|opt)/[\w.-]+)`)
)

// tally counts one language's files. Each is in exactly one of the columns.
type tally struct{ unparsable, nothing, rewritten, refused, corrupted, sites int }

// TestCorpus rewrites constants in the scripts installed on the machine, running none of them.
// LEGATE_CORPUS, a list like PATH, names other folders to take them from.
//
// From each distinct script of up to 1 MiB it picks up to three upper-case names,
// whether or not they hold paths, and the first path in its text. Files are rewritten
// in batches of 25, for all of the batch's picks; one that is refused is tried again
// with its own alone.
func TestCorpus(t *testing.T) {
	corpus := collect(t)
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(w, "language\tfiles\tdid not parse\tno constant\trewritten\trefused\tcorrupted\tsites\trefused %\t")
	for _, l := range rewrite.AllLanguages() {
		id := l.Identity()
		t.Run(id.Name, func(t *testing.T) {
			need(t, id.Default)
			var n tally
			for batch := range slices.Chunk(corpus[id.Name], batchSize) {
				n.try(t, l, batch)
			}
			fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%.2f\t\n", id.Name, len(corpus[id.Name]), n.unparsable, n.nothing,
				n.rewritten, n.refused, n.corrupted, n.sites, 100*float64(n.refused)/float64(max(n.rewritten+n.refused+n.corrupted, 1)))
		})
	}
	w.Flush()
	fmt.Print(table.String())
}

// collect returns each distinct source file, by language.
func collect(t *testing.T) map[string][]lang.Source {
	roots := filepath.SplitList(os.Getenv("LEGATE_CORPUS"))
	if len(roots) == 0 {
		roots = []string{"/usr/bin", "/usr/sbin", "/usr/libexec", "/usr/share", "/var/lib/dpkg/info"}
		for _, pattern := range []string{"python3*", "ruby", "node*", "git-core", "dpkg", "apt", "*/perl*", "*/ruby"} {
			found, _ := filepath.Glob("/usr/lib/" + pattern)
			roots = append(roots, found...)
		}
		if npm, err := exec.LookPath("npm"); err == nil {
			npm, _ = filepath.EvalSymlinks(npm)
			roots = append(roots, filepath.Dir(filepath.Dir(npm)))
		}
	}
	corpus, seen := map[string][]lang.Source{}, map[[32]byte]bool{}
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return nil // what cannot be read is not in the corpus
			}
			if info, err := entry.Info(); err != nil || info.Size() > largestSource {
				return nil
			} else if l, _ := rewrite.Detect(name, nil); l == nil && info.Mode()&0o111 == 0 {
				return nil
			}
			data, _ := os.ReadFile(name)
			l, source := rewrite.Detect(name, data)
			if sum := sha256.Sum256(data); l != nil && !seen[sum] {
				if _, err := exec.LookPath(source.Interpreter); err != nil || l.Identity().Name != "shell" {
					source.Interpreter = l.Identity().Default
				}
				seen[sum] = true
				corpus[l.Identity().Name] = append(corpus[l.Identity().Name], source)
			}
			return nil
		})
	}
	if len(corpus) == 0 {
		t.Fatalf("there are no scripts in %q", roots)
	}
	return corpus
}

func parseAll(t *testing.T, l lang.Language, sources []lang.Source, rt *lang.Runtime) []lang.Result {
	if len(sources) == 0 {
		return nil
	}
	results, err := l.Rewrite(t.Context(), lang.Job{Sources: sources, Runtime: rt, Exec: execute})
	if err != nil {
		t.Fatalf("the batch that starts with %s: %v", sources[0].Path, err)
	}
	return results
}

func broken(r lang.Result) bool {
	return slices.ContainsFunc(r.Problems, func(p lang.Problem) bool { return p.Reason == lang.SyntaxError })
}

// try picks constants from each file of a batch, and then rewrites all of them in every file.
func (n *tally) try(t *testing.T, l lang.Language, batch []lang.Source) {
	probe := runtimeFor(lang.Target{Name: "NO_SUCH_CONSTANT", Live: []string{"/no/such/path"}})
	var parsable []lang.Source
	var targets []lang.Target
	for i, result := range parseAll(t, l, batch, probe) {
		if broken(result) {
			n.unparsable++
			t.Logf("did not parse: %s:%d: %s", batch[i].Path, result.Problems[0].Line, result.Problems[0].Message)
			continue
		}
		parsable, targets = append(parsable, batch[i]), pick(targets, batch[i], result.Names)
	}
	rt := runtimeFor(targets...)
	var outputs []lang.Source
	pairs := map[string][2][]byte{}
	for i, result := range parseAll(t, l, parsable, rt) {
		source := parsable[i]
		if len(result.Problems) > 0 && len(batch) > 1 {
			n.try(t, l, parsable[i:i+1]) // it may have been refused over another file's constant
		} else if len(result.Problems) > 0 {
			n.refused++
			t.Logf("refused: %s:%d: %s", source.Path, result.Problems[0].Line, result.Problems[0].Message)
		} else if len(result.Sites) == 0 {
			n.nothing++
		} else if out, err := applyChecked(source.Data, result.Edits(rt)); err != nil {
			n.corrupt(t, source.Path, err)
		} else {
			n.rewritten, n.sites = n.rewritten+1, n.sites+len(result.Sites)
			pairs[source.Path], source.Data = [2][]byte{source.Data, out}, out
			outputs = append(outputs, source)
		}
	}
	spoilt := map[string]any{}
	for i, result := range parseAll(t, l, outputs, probe) {
		if len(result.Problems) > 0 {
			spoilt[outputs[i].Path] = result.Problems[0]
		}
	}
	if l.Identity().Name == "python" {
		input, _ := json.Marshal(pairs)
		stdout, stderr, exit, err := execute(t.Context(), []string{"python3", "-I", "testdata/unwrap.py"}, input)
		if exit != 0 || err != nil {
			t.Fatalf("comparing syntax trees: %v: %s", err, stderr)
		}
		for name := range bytes.Lines(stdout) {
			spoilt[string(bytes.TrimSpace(name))] = "its syntax tree differs by more than the redirects"
		}
	}
	for name, why := range spoilt {
		n.rewritten--
		n.corrupt(t, name, why)
	}
}

func (n *tally) corrupt(t *testing.T, name string, why any) {
	n.corrupted++
	t.Errorf("corrupted: %s: %v", name, why)
}

// pick adds a few of a file's upper-case names to targets, with a path from its text as a live path.
func pick(targets []lang.Target, source lang.Source, names []string) []lang.Target {
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		return !constantName.MatchString(name)
	})
	live := "/no/such/path"
	if found := pathLiteral.FindSubmatch(source.Data); found != nil {
		live, names = filepath.Clean(string(found[1])), append(names, fmt.Sprint("LITERAL_", len(targets)))
	}
	for i := range min(len(names), namesPerFile) {
		name := names[len(names)-1-i*len(names)/min(len(names), namesPerFile)]
		if !slices.ContainsFunc(targets, func(t lang.Target) bool { return t.Name == name }) {
			targets = append(targets, lang.Target{Name: name, Live: []string{live}})
		}
	}
	return targets
}
