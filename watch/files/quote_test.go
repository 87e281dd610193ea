package files

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestQuotedNamesMeanOnlyThemselves(t *testing.T) {
	dir := t.TempDir()
	names := []string{"a", "*", "?", "[a]", "[!b]", "{a,b}", `\a`, "a]", "it's $a"}
	for _, name := range names {
		if err := os.MkdirAll(filepath.Join(dir, name, "in"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range names {
		pattern, want := QuoteGlob(filepath.Join(dir, name))+"/*", []string{filepath.Join(dir, name, "in")}
		if got, err := filepath.Glob(pattern); !slices.Equal(got, want) {
			t.Errorf("filepath: %s matches %q (%v)", pattern, got, err)
		}
		if got, err := doublestar.FilepathGlob(pattern); !slices.Equal(got, want) {
			t.Errorf("doublestar: %s matches %q (%v)", pattern, got, err)
		}
		if got, err := exec.Command("sh", "-c", "printf %s "+QuoteShell(name)).Output(); string(got) != name {
			t.Errorf("sh reads %s as %q (%v)", QuoteShell(name), got, err)
		}
	}
}
