package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/watch/files"
)

const (
	maxOthers        = 8
	maxEvidenceBytes = 256 << 20
)

// Evidence is what rewritten code has reported about one constant.
type Evidence struct {
	Name string
	// Evaluated is whether an assignment to it, or a literal that is its live path, has run.
	Evaluated bool
	// Declared is whether an assignment gave it the live path, or one under it. A literal elsewhere
	// does not count, so that it cannot vouch for a mistyped constant.
	Declared bool
	// Others are the first few other paths that assignments gave it, read as live paths.
	Others []string
}

// Mismatch reports whether the constant took other paths and never the declared one.
func (e Evidence) Mismatch() bool { return len(e.Others) > 0 && !e.Declared }

// Merge returns what e and another sandbox's evidence about the same constant show together.
func (e Evidence) Merge(other Evidence) Evidence {
	merged := Evidence{other.Name, e.Evaluated || other.Evaluated, e.Declared || other.Declared, slices.Clone(e.Others)}
	for _, name := range other.Others {
		merged.addOther(name)
	}
	return merged
}

func (e *Evidence) addOther(name string) {
	if len(e.Others) < maxOthers && !slices.Contains(e.Others, name) {
		e.Others = append(e.Others, name)
	}
}

// Evidence returns all that has been reported since [Sandbox.Build], in the order of the constants.
// It is an error if a leg has removed or damaged the record: then nothing is known.
func (sb *Sandbox) Evidence() ([]Evidence, error) {
	if len(sb.rt.Targets) == 0 {
		return nil, nil
	}
	records, err := sb.readEvidence()
	if err == nil {
		var evidence []Evidence
		if evidence, err = judge(sb.rt, records); err == nil {
			return evidence, nil
		}
	}
	return nil, fmt.Errorf("the record of which paths the constants took is lost (%w); legs must leave %s alone", err, sb.rt.Home)
}

// evidenceHeader starts the file, so that one that was emptied or replaced can be told.
func (sb *Sandbox) evidenceHeader() string { return sb.rt.Marker + "\n" }

func (sb *Sandbox) readEvidence() (string, error) {
	// Opened for writing too, since a file that legs could not write is no evidence.
	f, err := os.OpenFile(sb.rt.Evidence, os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxEvidenceBytes {
		return "", errors.New("it is not a regular file of a sane size")
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(f, data); err != nil {
		return "", err
	}
	records, ok := strings.CutPrefix(string(data), sb.evidenceHeader())
	if !ok {
		return "", errors.New("it was overwritten")
	}
	return records, nil
}

// history follows one constant through the records.
type history struct {
	Evidence
	rt       *lang.Runtime
	target   lang.Target
	replaced string // the last value, if the destination was put in its place
	base     string // the folder that it started from
	literal  bool
	opaque   string
}

// judge reads records in the format that [lang.Runtime] describes.
func judge(rt *lang.Runtime, records string) ([]Evidence, error) {
	histories := make([]history, len(rt.Targets))
	for i, t := range rt.Targets {
		histories[i] = history{Evidence: Evidence{Name: t.Name}, rt: rt, target: t}
	}
	for records != "" {
		fields := strings.SplitN(records, "\x00", 4)
		if len(fields) < 4 || fields[0] == "" {
			return nil, errors.New("a record is cut short")
		}
		kind, dir, value := lang.Kind(fields[0][0]), fields[1], fields[2]
		target, err := strconv.Atoi(fields[0][1:])
		if err != nil || target < 0 || target >= len(histories) || !histories[target].add(kind, dir, value) {
			return nil, errors.New("a record is damaged")
		}
		records = fields[3]
	}
	evidence := make([]Evidence, len(histories))
	for i, h := range histories {
		for _, twin := range histories {
			h.literal = h.literal || twin.literal && twin.target.Dest == h.target.Dest
		}
		// An object that is no path is accounted for only if a redirected literal may have gone into it.
		if h.opaque != "" && !h.literal {
			h.addOther("a value of type " + h.opaque)
		}
		h.Evaluated = h.Evaluated || h.literal
		evidence[i] = h.Evidence
	}
	return evidence, nil
}

func (h *history) add(kind lang.Kind, dir, value string) (known bool) {
	h.Evaluated = true
	switch kind {
	case lang.Literal:
		h.literal = true
	case lang.Opaque:
		h.opaque = value
	case lang.Binding:
		h.bind(dir, value)
	case lang.Rebinding:
		// A value that starts with the destination has no folder of its own on record.
		h.bind(cmp.Or(dir, h.base), h.unredirected(value))
	default:
		return false
	}
	return true
}

// unredirected returns what a value built from the constant would have been without the rewrite.
func (h *history) unredirected(value string) string {
	if h.replaced == "" {
		return value
	}
	// Joining a folder to the destination, which is absolute, drops the folder. All that can still
	// be checked is that the fragment ends the live path.
	if path.Clean(value) == h.target.Dest && !path.IsAbs(h.replaced) && strings.HasSuffix(value, path.Clean("/"+h.replaced)) {
		return value
	}
	return strings.Replace(value, h.target.Dest, h.replaced, 1)
}

func (h *history) bind(dir, value string) {
	if h.replaced = ""; value == "" {
		return
	}
	abs := lang.Absolute(value, dir, dir)
	live, _ := files.Rebase(abs, h.rt.Mirror, "/")
	if h.covers(live) || !h.Declared && h.covers(files.Resolve(live)) {
		h.Declared = true
		return
	}
	h.addOther(live)
	if !files.Within(abs, h.rt.Dir) {
		h.replaced, h.base = value, dir
	}
}

func (h *history) covers(name string) bool {
	return slices.ContainsFunc(h.target.Live, func(live string) bool { return files.Within(name, live) })
}
