package reports

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// indexFile lists the folders that a batch took for its reports, one to a line.
// The next run clears those, and no other folder that happens to hold a report.
var indexFile = reportFile{name: ".legate-batch", mark: "# legate keeps reports in these folders, and clears them before its next run.\n"}

// signatureFile is what `legate sign` puts beside a report.
var signatureFile = reportFile{name: yamlName + ".sig", mark: "-----BEGIN SSH SIGNATURE-----"}

// Reserve makes a folder for each of b.Folders and clears it, before any gate of
// the batch runs. So a call that is killed leaves no earlier report standing.
func (f *Folder) Reserve(b *Batch) error {
	root, err := f.open()
	if err != nil {
		return err
	}
	defer root.Close()
	err = indexFile.put(root, func(w io.Writer) error {
		_, err := io.WriteString(w, indexFile.mark+strings.Join(b.Folders, "\n")+"\n")
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range b.Folders {
		if err := root.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return unusable(filepath.Join(f.dir, name), err)
		}
		if !isFolder(root, name) { // a link could lead to live state, or to another gate's report
			return fmt.Errorf("%s is not a folder, so it is left alone: move it, or choose another --report-dir", filepath.Join(f.dir, name))
		}
		clearMember(root, name)
	}
	return nil
}

// WriteBatch puts one junit.xml for all of a batch in the folder. It appears whole or not at all.
func (f *Folder) WriteBatch(b *Batch) error {
	root, err := f.open()
	if err != nil {
		return err
	}
	defer root.Close()
	return reportFile{name: junitName, mark: junitMark}.put(root, b.JUnit)
}

// Standing lists the report.yaml files that [Clear] would remove from dir, if they are there.
func Standing(dir string) []string {
	paths := []string{filepath.Join(dir, yamlName)}
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		for _, name := range members(root) {
			paths = append(paths, filepath.Join(dir, name, yamlName))
		}
	}
	return paths
}

// put replaces the file, if it is absent or legate's own.
func (file reportFile) put(root *os.Root, write func(io.Writer) error) error {
	if err := file.remove(root); err != nil {
		return err
	}
	name, err := files.Draft(root, 0o666, func(out *os.File) error { return write(out) })
	if err == nil {
		if err = root.Rename(name, file.name); err != nil {
			_ = root.Remove(name) // the first error is the one to report
		}
	}
	return file.failed(root, "write", err)
}

// clearCompanions removes what an earlier call left beside the three reports: a signature, and the folders of a batch.
func clearCompanions(root *os.Root) {
	_ = signatureFile.remove(root) // another tool's is left alone, and one that stays matches no new report
	for _, name := range members(root) {
		clearMember(root, name)
		_ = root.Remove(name) // it stays if the user keeps something in it
	}
	_ = indexFile.remove(root) // Reserve says so if it is in the way
}

// members lists the folders of the last batch that are still there.
func members(root *os.Root) (names []string) {
	if info, err := root.Lstat(indexFile.name); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil
	}
	index, _ := root.ReadFile(indexFile.name) // one that cannot be read lists nothing
	list, own := strings.CutPrefix(string(index), indexFile.mark)
	for name := range strings.FieldsSeq(list) {
		if own && !strings.ContainsAny(name, "./") && isFolder(root, name) {
			names = append(names, name)
		}
	}
	return names
}

// clearMember removes legate's own files from one folder of a batch. What it
// cannot remove is an error for the gate that next writes there, and for no other.
func clearMember(root *os.Root, name string) {
	member, err := root.OpenRoot(name)
	if err != nil {
		return
	}
	defer member.Close()
	for _, file := range append([]reportFile{signatureFile}, reportFiles...) {
		_ = file.remove(member)
	}
}

func isFolder(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.IsDir()
}
