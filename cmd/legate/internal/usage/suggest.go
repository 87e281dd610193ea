package usage

import (
	"strings"

	"github.com/hbollon/go-edlib"
)

// Closest returns the choice that word most likely stands for, or "" if none is near.
// It allows one edit for every three letters, and counts a prefix as one edit.
func Closest(word string, choices []string) string {
	const longestWord = 64
	word = strings.ToLower(word)
	if word == "" || len(word) > longestWord {
		return ""
	}
	best, least := "", max(2, (len(word)+5)/3)
	for _, choice := range choices {
		d := edlib.OSADamerauLevenshteinDistance(word, choice)
		if len(word) >= 3 && (strings.HasPrefix(choice, word) || strings.HasPrefix(word, choice)) {
			d = min(d, 1)
		}
		if d < least {
			best, least = choice, d
		}
	}
	return best
}
