package usage

import "strings"

// Closest returns the choice that word most likely stands for, or "" if none is near.
func Closest(word string, choices []string) string {
	const longestWord = 64
	if word = strings.ToLower(word); word == "" || len(word) > longestWord {
		return ""
	}
	best, least := "", max(2, (len(word)+5)/3)
	for _, choice := range choices {
		d := distance(word, choice)
		if len(word) >= 3 && (strings.HasPrefix(choice, word) || strings.HasPrefix(word, choice)) {
			d = min(d, 1)
		}
		if d < least {
			best, least = choice, d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
