package batch

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
)

// maxName keeps a folder's name, with a digest after it, within every file system's limit.
const maxName = 120

// folderNames gives each of some distinct manifests a name of its own for its
// report's folder: jobs/backup/legate.yaml has jobs-backup. Names that would be
// alike, even on a file system that ignores case, end in a digest of the path.
func folderNames(manifests []string) []string {
	names, uses := make([]string, len(manifests)), map[string]int{}
	for i, manifest := range manifests {
		names[i] = plainName(manifest)
		uses[strings.ToLower(names[i])]++
	}
	for i, name := range names {
		if uses[strings.ToLower(name)] > 1 {
			sum := sha256.Sum256([]byte(manifests[i]))
			names[i] = fmt.Sprintf("%s--%x", name, sum[:6]) // no plain name has two dashes in a row
		}
	}
	return names
}

// plainName has no dot, so it is neither hidden nor the name of a report's file.
func plainName(manifest string) string {
	stem := strings.TrimSuffix(manifest, filepath.Ext(manifest))
	if isUsualName(filepath.Base(manifest)) {
		stem = filepath.Dir(manifest)
	}
	name := strings.Join(strings.FieldsFunc(stem, func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), "-")
	end := strings.ToValidUTF8(name[max(len(name)-maxName, 0):], "") // the end of a path says most
	return cmp.Or(strings.TrimPrefix(end, "-"), "legate")
}
