package legs_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// waysToStart lists each use in a source file of something that can start a process.
func waysToStart(t *testing.T, name string, source any) (found []string) {
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	must(t, err)
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		if slices.Contains([]string{"C", "os/exec", "plugin", "net/http/cgi", "golang.org/x/sys/execabs", "mvdan.cc/sh/v3/interp"}, path) {
			found = append(found, "import "+path)
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Ident:
			if slices.Contains([]string{"StartProcess", "ForkExec", "SYS_CLONE", "SYS_CLONE3", "SYS_FORK", "SYS_VFORK", "SYS_EXECVE", "SYS_EXECVEAT"}, n.Name) {
				found = append(found, n.Name)
			}
		case *ast.SelectorExpr:
			if pkg, ok := n.X.(*ast.Ident); ok && n.Sel.Name == "Exec" && (pkg.Name == "syscall" || pkg.Name == "unix") {
				found = append(found, "Exec")
			}
		}
		return true
	})
	return found
}

func TestOneFunctionStartsEveryProcess(t *testing.T) {
	var found []string
	must(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != ".." && (entry.Name() == "testdata" || entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, way := range waysToStart(t, path, nil) {
				found = append(found, path+": "+way)
			}
		}
		return err
	}))
	if want := []string{"../legs/internal/proc/start.go: ForkExec"}; !slices.Equal(found, want) {
		t.Errorf("processes can start in\n%s\nwant only %s", strings.Join(found, "\n"), want)
	}
}

func TestAnotherWayToStartAProcessIsNoticed(t *testing.T) {
	for _, source := range []string{`import run "os/exec"`, `var _ = os.StartProcess`, `var _ = unix.Exec`, `var _ = unix.SYS_CLONE`} {
		if waysToStart(t, "other.go", "package other\n"+source) == nil {
			t.Errorf("not noticed: %s", source)
		}
	}
}
