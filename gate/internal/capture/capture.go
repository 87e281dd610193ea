// Package capture reads a subject and the files that go with it, once, so that
// a verdict is a statement about exact bytes.
//
// [Take] turns a [Request] into a [Capture]. The rewrite, the fingerprint, the
// copy and the deployment all use the capture's bytes, and nothing that happens
// on disk afterwards alters them. [Capture.Changed] tells whether the originals
// are still what was read.
//
// Links are resolved once, when files are selected. The read follows none, and
// fails unless it finds the very file that was selected. It does not notice a
// mount point below the root or a hard link to a file elsewhere. A same-size
// overwrite during the read that moves no timestamp is left for [Capture.Changed] to find.
package capture

import (
	"io"
	"io/fs"
	"slices"
	"strings"
)

// Limits on what one capture holds in memory.
const (
	MaxFileSize  = 64 << 20
	MaxTotalSize = 512 << 20
)

// A Request says what to capture.
type Request struct {
	// Subject is the script's path. It may be a link to anywhere: it keeps the
	// name given here, and has its target's bytes and mode.
	Subject string
	// Root is the folder that names are relative to. Empty means the folder in
	// which Subject is named, which for a link is the link's and not its target's.
	Root string
	// ManifestDir is where a relative Subject, Root or Exclude starts. Includes
	// and data may link into it as well as into Root.
	ManifestDir string
	// Include and Data are files, folders and globs under Root. A folder stands
	// for its tree; a glob matches files, or folders if it ends in a slash.
	Include, Data []string
	// Exclude lists files and folders that are passed over, such as the report folder.
	Exclude []string
	// Protected reports whether an absolute path is live state, which is never
	// captured unless it is the subject itself. It may be nil.
	Protected func(abs string) bool
	// DataOnly is like Protected, but for Include alone. It may be nil.
	DataOnly func(abs string) bool
	// SkipTrust lifts the check for files and folders that anyone may write.
	SkipTrust bool
}

// A Capture is a subject and its files as they were at one reading. Treat its
// fields as read-only. It holds no descriptor and is safe for concurrent use.
type Capture struct {
	Root      string   // absolute, with links resolved
	Main      string   // the subject's Name in Files
	Files     []File   // the subject and its includes, sorted by name: fingerprinted and deployed
	Data      []File   // copied beside them, sorted by name; holds nothing that is in Files
	Skipped   []string // absolute paths that a pattern matched but that are protected
	Unmatched []string // patterns that selected nothing

	originals []*original
}

// A File is one captured file.
type File struct {
	Name   string      // relative to the root, with slashes
	Path   string      // where it was read: absolute, with links resolved
	Mode   fs.FileMode // permission bits; never setuid, setgid or sticky
	Size   int64
	SHA256 string // lower-case hex

	content string
}

// Bytes returns a copy of the file's content.
func (f File) Bytes() []byte { return []byte(f.content) }

// Reader reads the file's content without copying it first.
func (f File) Reader() io.Reader { return strings.NewReader(f.content) }

// Executable reports whether the file's owner may run it: the one bit of a mode
// that survives git and any usual umask.
func (f File) Executable() bool { return f.Mode&0o100 != 0 }

// Subject returns the file named Main.
func (c *Capture) Subject() File {
	return c.Files[slices.IndexFunc(c.Files, func(f File) bool { return f.Name == c.Main })]
}

// Take selects the requested files, checks that they can be trusted and reads
// them. An [*UntrustedError] comes before any file is opened, and an [*Error]
// lists every file that could not be captured. Any other error is a mistake in
// the request: a malformed glob, or a subject that is not under the root.
func Take(req Request) (*Capture, error) {
	r := reader{maxFile: MaxFileSize, maxTotal: MaxTotalSize}
	return r.take(req)
}

func (r *reader) take(req Request) (*Capture, error) {
	s, err := selectFiles(req)
	if err != nil {
		return nil, err
	}
	picks := s.sorted()
	if !req.SkipTrust {
		if err := checkTrust(picks); err != nil {
			return nil, err
		}
	}

	defer r.close()
	c := &Capture{Root: s.root.path, Main: s.main, Skipped: s.skippedPaths(), Unmatched: s.unmatched}
	for _, p := range picks {
		o, failure := r.read(p)
		if failure != nil {
			s.failures[failure.Path] = *failure
			continue
		}
		c.originals = append(c.originals, o)
		if p.data {
			c.Data = append(c.Data, o.file)
		} else {
			c.Files = append(c.Files, o.file)
		}
	}
	if len(s.failures) > 0 {
		return nil, newError(s.failures)
	}
	return c, nil
}
