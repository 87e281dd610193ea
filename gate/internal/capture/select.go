package capture

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// A pick is a file that was selected and has not been read yet.
type pick struct {
	name   string
	shown  string // the path that messages use
	at     *place
	anchor *place // the folder that the read walks down from
	data   bool
}

// A selection decides which files a request means. It lists folders and
// resolves links, and opens no file.
type selection struct {
	root     *place
	anchors  []*place // where includes may lead: the root, then the manifest's folder
	excluded []files.ID

	protected, dataOnly func(string) bool // as in [Request]

	main      string
	picks     map[string]pick    // by name
	failures  map[string]Failure // by path
	skipped   map[string]bool
	unmatched []string
	visited   int // folder entries listed, for [maxVisits]
}

func selectFiles(req Request) (*selection, error) {
	base, err := filepath.Abs(req.ManifestDir)
	if err != nil {
		return nil, fmt.Errorf("find the manifest's folder: %w", err)
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(base, path)
	}
	subject := absolute(req.Subject)
	root := filepath.Dir(subject)
	if req.Root != "" {
		root = absolute(req.Root)
	}

	s := &selection{
		protected: req.Protected,
		dataOnly:  req.DataOnly,
		picks:     map[string]pick{},
		failures:  map[string]Failure{},
		skipped:   map[string]bool{},
	}
	if s.root, err = resolve(nil, root); err != nil {
		if files.Within(subject, root) {
			root = subject // the file that the user asked for makes the clearer message
		}
		return nil, &Error{[]Failure{lookupFailure(root, err)}}
	}
	s.anchors = []*place{s.root}
	if len(req.Include)+len(req.Data) > 0 {
		if at, err := resolve(nil, base); err == nil {
			s.anchors = append(s.anchors, at)
		}
		for _, path := range req.Exclude {
			if at, err := resolve(nil, absolute(path)); err == nil {
				s.excluded = append(s.excluded, at.ID)
			} else if files.IsFault(err) {
				s.fail(lookupFailure(absolute(path), err))
			}
		}
	}

	if err := s.pickSubject(subject, root); err != nil {
		return nil, err
	}
	// Includes go first, so that a file matched by both lists is an include.
	for i, pattern := range slices.Concat(req.Include, req.Data) {
		isData := i >= len(req.Include)
		if err := s.expand(pattern, root, isData); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// pickSubject selects the subject wherever it leads, protected or not: the user
// named it.
func (s *selection) pickSubject(subject, root string) error {
	at, err := resolve(nil, subject)
	if err != nil {
		s.fail(lookupFailure(subject, err))
		return nil
	}
	name, under := files.Below(subject, root)
	if !under {
		if folder, err := resolve(nil, filepath.Dir(subject)); err == nil {
			name, under = files.Below(filepath.Join(folder.path, filepath.Base(subject)), s.root.path)
		}
	}
	if !under {
		name, under = files.Below(at.path, s.root.path)
	}
	if !under {
		return fmt.Errorf("the subject %s is not under its root %s; set subject.root to a folder above it, or leave root out", subject, root)
	}
	anchor := s.anchorOf(at)
	if anchor == nil {
		if anchor, err = resolve(at, filepath.Dir(at.path)); err != nil {
			s.fail(lookupFailure(subject, err))
			return nil
		}
	}
	s.main = name
	s.add(pick{name: name, shown: subject, at: at, anchor: anchor})
	return nil
}

func (s *selection) add(p pick) {
	if _, taken := s.picks[p.name]; taken {
		return
	}
	if !p.at.IsFile() {
		s.fail(Failure{p.shown, KindNotRegular, "is a " + p.at.typeName() + ", not a regular file"})
		return
	}
	s.picks[p.name] = p
}

func (s *selection) fail(f Failure) { s.failures[f.Path] = f }

// anchorOf returns nil for a place outside both the root and the manifest's folder.
func (s *selection) anchorOf(at *place) *place {
	for _, anchor := range s.anchors {
		if files.Within(at.path, anchor.path) {
			return anchor
		}
	}
	return nil
}

// isProtected reports whether any of paths is live state that a data pattern,
// or else an include, must leave out.
func (s *selection) isProtected(data bool, paths ...string) bool {
	paths = slices.Compact(paths)
	matches := func(covers func(string) bool) bool { return covers != nil && slices.ContainsFunc(paths, covers) }
	return matches(s.protected) || !data && matches(s.dataOnly)
}

func (s *selection) sorted() []pick {
	return slices.SortedFunc(maps.Values(s.picks), func(a, b pick) int { return strings.Compare(a.name, b.name) })
}

func (s *selection) skippedPaths() []string { return slices.Sorted(maps.Keys(s.skipped)) }
