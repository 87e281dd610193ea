package rewrite

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

const maxProjectFileBytes = 16 << 20

// findProjectFiles reads the project file nearest to each source. Without its package.json, a copy
// could be run as CommonJS where the original is an ES module.
func (p *Program) findProjectFiles(rt *lang.Runtime) error {
	seen := map[string]bool{}
	for _, f := range slices.Concat(p.subject.Files, p.subject.Data) {
		seen[path.Join(rt.Root, f.Name)] = true
	}
	for _, s := range p.sources {
		if s.language == nil || s.language.Identity().ProjectFile == "" {
			continue
		}
		for dir := path.Dir(s.Path); ; dir = path.Dir(dir) {
			name := path.Join(dir, s.language.Identity().ProjectFile)
			if seen[name] {
				break
			}
			seen[name] = true
			if _, isState := rt.Match(name); isState {
				break // a destination starts as its seed says
			}
			data, err := readProjectFile(name)
			if err != nil {
				return fmt.Errorf("reading %s, which decides how %s is run: %w", name, s.Name, err)
			}
			if data != nil {
				p.carried = append(p.carried, File{Name: name, Data: data})
				break
			}
		}
	}
	return nil
}

// projectFiles returns the carried files, and an empty one wherever a search from the copy would
// otherwise leave the sandbox and find one that the original never sees. It is not there always,
// since Node.js warns of a module whose package.json gives no type.
func (sb *Sandbox) projectFiles() []Copy {
	var files []Copy
	for _, f := range sb.program.carried {
		files = append(files, Copy{Path: sb.rt.Mirror + f.Name, Data: f.Data, Mode: modeOf(f)})
	}
	for _, l := range sb.program.used {
		name := l.Identity().ProjectFile
		for dir := sb.rt.Dir; name != "" && dir != "/"; {
			if dir = path.Dir(dir); exists(path.Join(dir, name)) {
				files = append(files, Copy{Path: path.Join(sb.rt.Dir, name), Data: []byte("{}\n"), Mode: 0o400})
				break
			}
		}
	}
	return files
}

// readProjectFile returns nil where the interpreter, too, would find no file and look further up.
func readProjectFile(name string) ([]byte, error) {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if os.IsNotExist(err) || os.IsPermission(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, err
	} else if info.Size() > maxProjectFileBytes {
		return nil, syscall.EFBIG
	}
	return io.ReadAll(io.LimitReader(f, maxProjectFileBytes))
}
