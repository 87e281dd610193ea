package main_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	markdownLink    = regexp.MustCompile(`\]\(([^):]+)\)`) // one with no scheme
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor     = regexp.MustCompile(`[^\w -]`)
)

// anchor is the name that GitHub gives to a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

// prose returns a page without its code blocks.
func prose(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

func TestLinksInTheManualResolve(t *testing.T) {
	const readme = "../../README.md"
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, page := range pages {
		if !strings.Contains(prose(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not lead to %s", page)
		}
	}
	for _, page := range append(pages, readme) {
		for _, link := range markdownLink.FindAllStringSubmatch(prose(t, page), -1) {
			file, fragment, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if fragment != "" && !hasHeading(prose(t, target), fragment) {
				t.Errorf("%s: no heading for %s", page, link[1])
			}
		}
	}
}

func hasHeading(text, fragment string) bool {
	return slices.ContainsFunc(markdownHeading.FindAllStringSubmatch(text, -1), func(heading []string) bool {
		return anchor(heading[1]) == fragment
	})
}
