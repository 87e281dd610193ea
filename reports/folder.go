package reports

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

// The files of a report folder.
const (
	yamlName  = "report.yaml"
	textName  = "report.txt"
	junitName = "junit.xml"
)

// A reportFile is one rendering, and the bytes that it starts with.
type reportFile struct {
	name, mark string
	render     func(*Report, io.Writer) error
}

// reportFiles has report.yaml last: it is the one that is acted on, so it appears last.
var reportFiles = []reportFile{
	{junitName, junitMark, (*Report).JUnit},
	{textName, textMark, func(r *Report, w io.Writer) error { return r.Text(w, Style{}) }},
	{yamlName, yamlMark, (*Report).YAML},
}

// A Folder is a report folder that holds no earlier report.
//
// It removes and replaces only regular files that legate wrote, and never
// writes through a link that stands in a report's place.
type Folder struct {
	dir string // absolute, and free of links
}

// Clear readies dir before a run: it makes the folder, removes an earlier
// run's reports and signature, and proves that it can write there. A file that
// has a report's name but is not legate's is an error, and is left alone.
func Clear(dir string) (*Folder, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(resolved, 0o777)
	}
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, unusable(dir, err)
	}
	f := &Folder{dir: resolved}
	root, err := f.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	clearCompanions(root)
	var errs []error
	for _, file := range reportFiles {
		errs = append(errs, file.remove(root))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	removeOldDrafts(root)
	probe, err := files.Draft(root, 0o666, func(*os.File) error { return nil })
	if err == nil {
		err = root.Remove(probe)
	}
	if err != nil {
		return nil, unusable(dir, err)
	}
	return f, nil
}

// Dir returns the folder's absolute path.
func (f *Folder) Dir() string { return f.dir }

// Write puts a settled report in the folder as report.yaml, report.txt and
// junit.xml, in place of any that it wrote before. Each appears whole or not
// at all. If one cannot be written, a pass leaves none of them; any other
// verdict leaves those that could be.
func (f *Folder) Write(r *Report) error {
	root, err := f.open()
	if err != nil {
		return err
	}
	defer root.Close()
	errs := make([]error, len(reportFiles))
	drafts := make([]string, len(reportFiles))
	for i, file := range reportFiles {
		if errs[i] = file.remove(root); errs[i] == nil {
			drafts[i], err = files.Draft(root, 0o666, func(w *os.File) error { return file.render(r, w) })
			errs[i] = file.failed(root, "write", err)
		}
	}
	withdrawn := func() bool { return r.Verdict == VerdictPass && errors.Join(errs...) != nil }
	for i, file := range reportFiles {
		if errs[i] == nil && !withdrawn() {
			errs[i] = file.failed(root, "write", root.Rename(drafts[i], file.name))
		}
	}
	for i, file := range reportFiles {
		if drafts[i] != "" && (errs[i] != nil || withdrawn()) {
			_ = root.Remove(drafts[i]) // already gone if it was renamed
			_ = file.remove(root)      // the first error is the one to report
		}
	}
	return errors.Join(errs...)
}

// open opens the folder. A leg may have removed it, or put a link to somewhere else in its place.
func (f *Folder) open() (*os.Root, error) {
	for dir := f.dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, unusable(f.dir, fmt.Errorf("%s became a link during the run", dir))
		}
	}
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return nil, unusable(f.dir, err)
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, unusable(f.dir, err)
	}
	return root, nil
}

// remove removes the file if it is there and is legate's own.
func (file reportFile) remove(root *os.Root) error {
	info, err := root.Lstat(file.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return file.failed(root, "examine", err)
	}
	own := false
	if info.Mode().IsRegular() {
		if own, err = file.isOwn(root); err != nil {
			return file.failed(root, "examine", err)
		}
	}
	if !own {
		return fmt.Errorf("%s is not a report that legate wrote, so it is left alone: move it, or choose another --report-dir",
			filepath.Join(root.Name(), file.name))
	}
	if err := root.Remove(file.name); !errors.Is(err, fs.ErrNotExist) {
		return file.failed(root, "remove the earlier report", err)
	}
	return nil
}

func (file reportFile) isOwn(root *os.Root) (bool, error) {
	in, err := root.OpenFile(file.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer in.Close()
	start := make([]byte, 4096)
	n, err := in.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	text := string(start[:n])
	switch file.name {
	case textName: // its mark alone could open anyone's notes
		_, second, _ := strings.Cut(text, "\n")
		return strings.HasPrefix(text, file.mark) && strings.HasPrefix(second, "fence: "), nil
	case yamlName:
		if !strings.HasPrefix(text, file.mark) { // a YAML tool drops the comment
			r, err := readFile(in)
			return err == nil && r.Manifest.Path != "", nil
		}
	}
	return strings.HasPrefix(text, file.mark), nil
}

func (file reportFile) failed(root *os.Root, verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", verb, filepath.Join(root.Name(), file.name), cause(err))
}

// removeOldDrafts tidies up after a run that was killed as it wrote. A young
// draft may belong to a run that is still going.
func removeOldDrafts(root *os.Root) {
	entries, _ := os.ReadDir(root.Name()) // litter is no reason to stop a run
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), files.DraftPrefix) || !entry.Type().IsRegular() {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = root.Remove(entry.Name())
		}
	}
}

func unusable(dir string, err error) error {
	return fmt.Errorf("cannot write the report folder %s: %w; choose another with --report-dir", dir, cause(err))
}

// cause strips the operation and the path from a file system's error, for a message that names its own.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
