package draft

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite"
	"github.com/legate-ci/legate/watch/files"
)

// maxHelpers bounds the search for helpers, each of which may cost a parser's start.
const maxHelpers = 200

// A Script is what could be read of a script and its helpers. All paths are absolute.
type Script struct {
	Path, Root string
	Language   string   // empty for a compiled program
	Module     string   // its name for python -m, if it must be run so
	Helpers    []string // under Root
	Foreign    []string // helpers that belong to the host
	// Interpreter is the command that runs it. It is empty if it runs by itself.
	Interpreter []string

	constants []*constant
	variables []string
	options   []string
	packages  []string // the __init__.py files above a module
	source    string   // of the script and its helpers
}

// A constant is a candidate for the rewrite.
type constant struct {
	rewrite.Candidate
	path    string // empty while it is unknown
	demoted bool   // its path is better left to state
}

// A Loader returns a file's bytes, once it has found that they can be trusted.
type Loader func(path string) ([]byte, error)

// Read surveys the script at path and, in turn, all that it imports. It runs none of them.
func Read(ctx context.Context, path string, load Loader, exec rewrite.Exec) (*Script, error) {
	data, err := load(path)
	if err != nil {
		return nil, err
	}
	// Interpreters look for helpers, and most scripts for their files, beside a link's target.
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	found, err := rewrite.Survey(ctx, rewrite.File{Name: target, Data: data}, exec)
	if err != nil {
		return nil, err
	}
	s := &Script{Path: target, Language: found.Language, source: string(data)}
	if found.Language == "" || len(found.Helpers) == 0 && !s.locatesItself() && strings.HasPrefix(s.source, "#!") {
		s.Path = path
	}
	s.Root = filepath.Dir(s.Path)
	if found.Interpreter != "" {
		s.Interpreter = append([]string{found.Interpreter}, interpreterFlags(s.source)...)
	}
	s.findModule()
	if found.Launcher != nil && s.Module == "" { // it provides the script's packages
		s.Interpreter = found.Launcher
	} else if found.Launcher != nil {
		s.Interpreter = []string{found.Interpreter} // the flags on the #! line are the launcher's
	}
	return s, s.follow(ctx, rewrite.File{Name: target, Data: data}, found, load, exec)
}

// follow takes in the findings about the main file, and those about its helpers.
func (s *Script) follow(ctx context.Context, file rewrite.File, found *rewrite.Findings, load Loader, exec rewrite.Exec) error {
	importsFrom, seen := s.Root, map[string]bool{file.Name: true}
	pending := slices.Clone(s.packages)
	for {
		s.take(found)
		pending = append(pending, found.Helpers...)
		// Imports also start at the main file's folder, or above its package.
		if filepath.Dir(file.Name) != importsFrom && (len(s.Helpers) > 0 || s.Module != "") && s.Language != "javascript" {
			moved := rewrite.File{Name: filepath.Join(importsFrom, filepath.Base(file.Name)), Data: file.Data}
			if again, err := rewrite.Survey(ctx, moved, exec); err == nil {
				pending = append(pending, again.Helpers...)
			}
		}
		file.Name = ""
		for ; file.Name == "" && len(pending) > 0 && len(s.Helpers) < maxHelpers; pending = pending[1:] {
			if next := filepath.Clean(pending[0]); seen[next] {
				continue
			} else if seen[next] = true; !s.belongsToHost(next) && s.widen(next) {
				file.Name = next
			} else {
				s.Foreign = append(s.Foreign, next)
			}
		}
		if file.Name == "" {
			slices.Sort(s.Helpers)
			return ctx.Err()
		}
		var err error
		if file.Data, err = load(file.Name); err != nil {
			return err
		}
		s.Helpers, s.source = append(s.Helpers, file.Name), s.source+"\n"+string(file.Data)
		if found, err = rewrite.Survey(ctx, file, exec); err != nil {
			return err
		}
	}
}

func (s *Script) take(found *rewrite.Findings) {
	s.variables, s.options = appendNew(s.variables, found.Env...), appendNew(s.options, found.Options...)
	for _, c := range found.Constants {
		if known := s.constant(c.Name); known == nil {
			s.constants = append(s.constants, &constant{Candidate: c})
		} else if known.Written = known.Written || c.Written; known.Value == "" {
			known.Value, known.DerivedFrom = c.Value, c.DerivedFrom
		}
	}
}

func (s *Script) constant(name string) *constant {
	if i := slices.IndexFunc(s.constants, func(c *constant) bool { return c.Name == name }); i >= 0 {
		return s.constants[i]
	}
	return nil
}

func (s *Script) addConstant(name string) *constant {
	c := &constant{Candidate: rewrite.Candidate{Name: name}}
	s.constants = append(s.constants, c)
	return c
}

// belongsToHost reports whether a helper is one of the host's files, such as a config file, and does
// not travel with the script. Code in the script's own folder travels, however it is named.
func (s *Script) belongsToHost(helper string) bool {
	own := filepath.Dir(s.Path)
	inside := files.Within(helper, own) && !isSystemFolder(own)
	if inside && slices.Contains([]string{".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".pm"}, filepath.Ext(helper)) {
		return false
	}
	folder := filepath.Dir(helper)
	spelled := strings.Contains(s.source, helper) || !files.Within(own, folder) && strings.Contains(s.source, folder)
	return spelled || !inside && s.Language == "shell" && !s.locatesItself()
}

// widen moves the root up until it holds path, unless that would take in more than one project.
func (s *Script) widen(path string) bool {
	const mostLevels = 3
	root := s.Root
	for range mostLevels {
		if files.Within(path, root) {
			s.Root = root
			return true
		}
		if root = filepath.Dir(root); isSystemFolder(root) {
			break
		}
	}
	return false
}

// findModule notices a Python file that works only as part of its package.
func (s *Script) findModule() {
	root := s.Root
	var packages []string
	for root != "/" && exists(root+"/__init__.py") {
		packages, root = append(packages, root+"/__init__.py"), filepath.Dir(root)
	}
	if s.Language != "python" || packages == nil || !strings.HasSuffix(s.Path, ".py") {
		return
	}
	name := strings.TrimPrefix(strings.TrimSuffix(s.Path, ".py"), root+"/")
	top, _, _ := strings.Cut(name, "/")
	if s.mentions(`(?m)^\s*(from\s+\.|(from|import)\s+`+regexp.QuoteMeta(top)+`\b)`) && !s.mentions(`sys\.path\b`) {
		s.Root, s.Module = root, strings.ReplaceAll(strings.TrimSuffix(name, "/__main__"), "/", ".")
		s.packages = packages
	}
}

// interpreterFlags returns the options on a #! line, such as the -e of sh.
func interpreterFlags(source string) []string {
	line, _, _ := strings.Cut(source, "\n")
	if !strings.HasPrefix(line, "#!") {
		return nil
	}
	words := strings.Fields(line)
	end := len(words)
	for end > 1 && strings.HasPrefix(words[end-1], "-") {
		end--
	}
	return slices.DeleteFunc(words[end:], func(word string) bool { return strings.Trim(word, "-") == "" })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
