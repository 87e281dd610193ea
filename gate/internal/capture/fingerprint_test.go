package capture

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// golden was worked out with printf and sha256sum, from the scheme in the docs.
// Approvals are stored elsewhere: a change here needs a new scheme name.
const golden = "legate-fp:v1:18d583baa14226cb8644951efc9500eb4c1b06d3f488cf859c40c85f7ce5d1ed"

func TestGoldenFingerprint(t *testing.T) {
	// The place, times, data, order of patterns and other mode bits all differ.
	for i, include := range [][]string{{"lib/a.py", "main.py"}, {"main.py", "**/*.py"}} {
		tr := newTree(t, "app/bin/lib/a.py")
		tr.write("app/bin/lib/a.py", "")
		tr.write("app/bin/main.py", "hello")
		tr.write("app/bin/site.conf", fmt.Sprint(i))
		tr.chmod("app/bin/main.py", []uint32{0o755, 0o500}[i])
		tr.must(os.Chtimes(tr.path("app/bin/main.py"), time.Time{}, time.Unix(int64(i+1), 0)))
		req := tr.request(include...)
		req.Data = []string{"site.conf"}
		tr.equal(golden, tr.take(req).Fingerprint())
	}
}

// Names and contents come from the framing's own alphabet and are short, so
// that many trees differ only in where one field ends and the next begins.
func TestFingerprintsAgreeExactlyWhenTreesDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		var s string
		for range random.IntN(3) {
			s += []string{"1", ":", ",", "x", "-", "/", "\x00"}[random.IntN(7)]
		}
		return s
	}
	treeOf, fingerprintOf := map[string]string{}, map[string]string{}
	for range 20000 {
		files := map[string]Entry{}
		for range random.IntN(4) {
			name, content := text(), text()
			files[name] = Entry{name, random.IntN(2) == 0, int64(len(content)), fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
		}
		entries := slices.Collect(maps.Values(files)) // in random order
		tree, fingerprint := fmt.Sprintf("%#v", files), FingerprintOf(entries)
		slices.Reverse(entries)
		if FingerprintOf(entries) != fingerprint {
			t.Fatalf("order matters for %s", tree)
		}
		if other, seen := treeOf[fingerprint]; seen && other != tree {
			t.Fatalf("%s collides with %s", tree, other)
		}
		if other, seen := fingerprintOf[tree]; seen && other != fingerprint {
			t.Fatalf("%s has two fingerprints", tree)
		}
		treeOf[fingerprint], fingerprintOf[tree] = tree, fingerprint
	}
}

func TestEveryEditMovesTheFingerprint(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	tr := newTree(t)
	seen := map[string]bool{}
	for i := range 40 {
		name := fmt.Sprintf("app/bin/%d", i)
		content := make([]byte, 1+random.IntN(2*chunkSize))
		for step, edit := range []func(){
			func() { tr.write(name, string(content)) },
			func() { content[random.IntN(len(content))] ^= 1 << random.IntN(8); tr.write(name, string(content)) },
			func() { tr.write(name, string(content)+"\x00") },
			func() { tr.chmod(name, 0o744) },
			func() { tr.rename(name, name+"x") },
		} {
			edit()
			fingerprint := tr.take(tr.request("*")).Fingerprint()
			if seen[fingerprint] {
				t.Fatalf("edit %d of %s was not noticed", step, name)
			}
			seen[fingerprint] = true
		}
		tr.remove(name + "x")
	}
}

func TestParseFingerprint(t *testing.T) {
	for _, text := range []string{golden, " " + golden + "\r\n", strings.ToUpper(golden)} {
		if got, err := ParseFingerprint(text); got != golden || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"":                                     "empty",
		golden[13:]:                            "does not start",
		golden[:30]:                            "64 hex digits",
		golden + "0":                           "64 hex digits",
		golden[:30] + "g" + golden[31:]:        "64 hex digits",
		strings.Replace(golden, "v1", "v2", 1): "only the scheme",
	} {
		if _, err := ParseFingerprint(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
