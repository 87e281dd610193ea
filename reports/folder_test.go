package reports

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

const allReports = "junit.xml report.txt report.yaml"

func wantFiles(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

// written returns a folder that holds a passing report.
func written(t *testing.T) *Folder {
	folder, err := Clear(filepath.Join(t.TempDir(), "new", "report"))
	must(t, err)
	must(t, folder.Write(passing()))
	wantFiles(t, folder.Dir(), allReports)
	return folder
}

func TestClearRemovesOnlyItsOwn(t *testing.T) {
	dir := written(t).Dir()
	for _, name := range []string{"notes", files.DraftPrefix + "old", files.DraftPrefix + "young"} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	must(t, os.Chtimes(filepath.Join(dir, files.DraftPrefix+"old"), time.Unix(1, 0), time.Unix(1, 0)))
	uncommented := strings.TrimPrefix(render(t, passing().YAML), yamlMark)
	must(t, os.WriteFile(filepath.Join(dir, yamlName), []byte(uncommented), 0o644))
	_, err := Clear(dir)
	must(t, err)
	wantFiles(t, dir, files.DraftPrefix+"young notes")
}

func TestClearKnowsAReportWithALongHeading(t *testing.T) {
	folder := written(t)
	must(t, folder.Write(edited(func(r *Report) { r.Subject.Path = strings.Repeat("\x01", 5000) })))
	_, err := Clear(folder.Dir())
	must(t, err)
}

func TestAForeignFileIsLeftAlone(t *testing.T) {
	const theirs = "legate report ideas\nmine\n"
	for name := range strings.FieldsSeq(allReports) {
		dir := written(t).Dir()
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(theirs), 0o644))
		_, err := Clear(dir)
		wantError(t, err, name+" is not a report that legate wrote")
		wantFiles(t, dir, name) // and the earlier pass is gone all the same
		wantContent(t, filepath.Join(dir, name), theirs)
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	elsewhere := written(t).Dir()
	target, before := filepath.Join(elsewhere, yamlName), render(t, passing().YAML)

	folder := written(t)
	own := filepath.Join(folder.Dir(), yamlName)
	must(t, os.Remove(own))
	must(t, os.Link(target, own))
	must(t, folder.Write(edited(fail)))

	must(t, os.Remove(own))
	must(t, os.Symlink(target, own))
	wantError(t, folder.Write(edited(fail)), "left alone")
	_, err := Clear(folder.Dir())
	wantError(t, err, "left alone")

	must(t, os.RemoveAll(folder.Dir()))
	must(t, os.Symlink(elsewhere, folder.Dir()))
	wantError(t, folder.Write(edited(fail)), "became a link")
	wantContent(t, target, before)
}

func TestWriteRemakesARemovedFolder(t *testing.T) {
	folder := written(t)
	must(t, os.RemoveAll(filepath.Dir(folder.Dir())))
	must(t, folder.Write(passing()))
	wantFiles(t, folder.Dir(), allReports)
}

func TestOnlyAPassIsAllOrNothing(t *testing.T) {
	folder := written(t)
	must(t, os.WriteFile(filepath.Join(folder.Dir(), junitName), []byte("<theirs/>"), 0o644))
	wantError(t, folder.Write(passing()), "left alone")
	wantFiles(t, folder.Dir(), junitName)
	wantError(t, folder.Write(edited(breach)), "left alone")
	wantFiles(t, folder.Dir(), allReports)
	wantContent(t, filepath.Join(folder.Dir(), junitName), "<theirs/>")
}

func TestAnUnusableFolderIsFoundEarly(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o644))
	_, err := Clear(file)
	wantError(t, err, "--report-dir")
	if os.Geteuid() != 0 { // root writes regardless of the mode
		dir := t.TempDir()
		must(t, os.Chmod(dir, 0o555))
		_, err = Clear(dir)
		wantError(t, err, "permission denied")
	}
}

// A limit on file size makes writes fail part-way, as a full disk does. It
// binds the whole process, so the write happens in a child.
func TestAWriteThatRunsOutOfRoom(t *testing.T) {
	const variable = "LEGATE_TEST_SMALL_DISK"
	if dir := os.Getenv(variable); dir != "" {
		var limit syscall.Rlimit
		must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2000, Max: limit.Max})) // room for all but report.yaml
		err := (&Folder{dir}).Write(passing())
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		wantError(t, err, "report.yaml: file too large")
		return
	}
	dir := written(t).Dir()
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	wantFiles(t, dir, "")
}
