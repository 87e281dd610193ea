package javascript

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestOldNodeIsNamedByTheCheck(t *testing.T) {
	old := func(context.Context, []string, []byte) ([]byte, []byte, int, error) {
		return nil, []byte("SyntaxError: Unexpected token '.'"), 1, nil
	}
	if err := askNode(t.Context(), old, "node", nil); err == nil || !strings.Contains(err.Error(), "Node.js 14 or later") {
		t.Errorf("got %v", err)
	}
}

// A leg may name another Node.js than the one that checked the script.
func TestOldNodeRunsNoCopy(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs node")
	}
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for name, text := range map[string]string{
		"old.cjs":                   `Object.defineProperty(process.versions, "node", {value: "12.22.0"})`,
		"other.cjs":                 `console.log("ran")`,
		"box/copy.cjs":              `console.log("ran")`,
		"box/legate/" + startFile:   string(startProgram),
		"box/legate/" + sandboxFile: `{"copies": {}, "exitLost": 125}`,
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for script, want := range map[string]string{"box/copy.cjs": "is Node.js 12.22.0; legate needs Node.js 14", "other.cjs": "ran"} {
		out, err := exec.Command("node", "-r", dir+"/old.cjs", "-r", dir+"/box/legate/"+startFile, dir+"/"+script).CombinedOutput()
		if !strings.Contains(string(out), want) || (err == nil) != (want == "ran") {
			t.Errorf("%s: %v, %s", script, err, out)
		}
	}
}
