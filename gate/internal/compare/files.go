package compare

import (
	"fmt"
	"maps"
	"slices"

	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
)

const maxFilesShown = 200

// compareFiles compares the two sides' snapshots.
func (opts Options) compareFiles(a, b Side) ([]reports.Difference, error) {
	labels := slices.AppendSeq(slices.Collect(maps.Keys(a.Files.all())), maps.Keys(b.Files.all()))
	slices.Sort(labels)
	var all []reports.Difference
	differing := 0
	for _, label := range slices.Compact(labels) {
		found, err := opts.compareFile(a.Files.all()[label], b.Files.all()[label], a.Normaliser, b.Normaliser)
		label = opts.Masker.String(label)
		if err != nil {
			return all, fmt.Errorf("comparing %s: %w", label, err)
		}
		if !found.any() {
			continue
		}
		if differing++; differing <= maxFilesShown {
			all = append(all, found.difference(label, a, b))
		}
	}
	if differing > maxFilesShown {
		all = append(all, reports.Difference{What: fmt.Sprintf("%d more files", differing-maxFilesShown)})
	}
	return all, nil
}

// compareFile compares the content, kind and mode of one path.
func (opts Options) compareFile(a, b entry, normaliseA, normaliseB *output.Replacer) (found findings, err error) {
	switch {
	case a.kind != b.kind || a.sum == b.sum: // there is no content to compare
	case a.content != nil && b.content != nil:
		found, err = opts.compareContents(view{a.content, normaliseA}, view{b.content, normaliseB})
	default:
		found.unkeyed = true
		found.text = fmt.Sprintf("the content differs (%d and %d bytes); it is too big to scrub or show\n", a.size, b.size)
	}
	if a.kind != b.kind || a.mode != b.mode || a.unreadable {
		found.unkeyed = true
		found.values = ValueDiff("", opts.Masker.String(a.String()), opts.Masker.String(b.String())) + found.values
	}
	return found, err
}
