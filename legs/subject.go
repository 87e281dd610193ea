package legs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/scan"
)

// A namer finds the subject among one leg's words.
type namer struct {
	*Subject
	env      []string
	files    []os.FileInfo // the original and its aliases, once they are needed
	previous string        // the word before
	swapped  string        // the last word that named the subject
	named    bool
}

// swap returns the copy's path for a word that names the subject.
func (n *namer) swap(m scan.Mention) (string, bool) {
	previous := n.previous
	n.previous = m.Text
	if n.isModule(previous, m.Text) {
		n.named = true
		return "", false
	}
	if n.Copy == "" || m.Role == scan.Name || len(m.Text) > maxPath {
		return "", false
	}
	// In "$SUBJECT backup", the word is a subcommand even if the subject is ./backup.
	if previous == n.swapped && n.swapped != "" && !strings.ContainsAny(m.Text, "/.") {
		return "", false
	}
	for _, dir := range m.Dirs {
		path := n.locate(m.Text, dir)
		if m.Role == scan.Command {
			searched, _ := proc.Getenv(n.env, "PATH")
			if path = ""; n.couldBeCommand(m.Text) {
				path, _ = proc.Find(m.Text, searched, dir)
			}
		}
		if path != "" && n.isSubject(path) {
			n.named, n.swapped = true, m.Text
			return n.Copy, true
		}
	}
	return "", false
}

// couldBeCommand spares each leg a search of PATH for sh, cat and the like,
// which cannot be another name for a script.
func (n *namer) couldBeCommand(name string) bool {
	common := []string{"sh", "bash", "echo", "printf", "true", "false", "cat", "test", "[", "cd", "env", "python3", "node", "perl", "ruby"}
	return name == filepath.Base(n.Original) || !slices.Contains(common, name)
}

func (s *Subject) isModule(previous, word string) bool {
	if s.Module == "" {
		return false
	}
	short := len(previous) > 1 && previous[0] == '-' && previous[1] != '-' && strings.HasSuffix(previous, "m")
	return word == "-m"+s.Module || short && (word == s.Module || word == s.Module+".__main__")
}

// locate makes a word an absolute path. It leaves ".." for the kernel to read.
func (n *namer) locate(word, dir string) string {
	if word == "~" || strings.HasPrefix(word, "~/") {
		home, _ := proc.Getenv(n.env, "HOME")
		word = home + word[1:]
	}
	if filepath.IsAbs(word) {
		return word
	}
	return dir + "/" + word
}

// isSubject reports whether path is the subject, by any name.
func (n *namer) isSubject(path string) bool {
	if clean := filepath.Clean(path); clean == n.Copy || clean == n.Original || slices.Contains(n.Aliases, clean) {
		return true
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if n.files == nil {
		for _, name := range append([]string{n.Original, n.Copy}, n.Aliases...) {
			if file, err := os.Stat(name); err == nil {
				n.files = append(n.files, file)
			}
		}
	}
	return slices.ContainsFunc(n.files, func(file os.FileInfo) bool { return os.SameFile(file, info) })
}

// position finds where the subject's own arguments begin, given a command line
// before and after the swap. It is not alone if text in another argument names
// it too: no flag reaches that one.
func (s *Subject) position(typed, swapped []string) (at int, alone bool) {
	at = -1
	for i, arg := range swapped {
		switch {
		case arg == s.Copy || i > 0 && s.isModule(swapped[i-1], arg):
			if at < 0 {
				at = i
			}
		case arg != typed[i] || strings.Contains(arg, s.Copy):
			return -1, false
		}
	}
	return at, at >= 0
}
