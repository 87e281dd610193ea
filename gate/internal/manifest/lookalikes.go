package manifest

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"gopkg.in/yaml.v3"
)

// isHidden reports whether an editor shows nothing for r.
func isHidden(r rune) bool {
	return r > unicode.MaxASCII && (r == '\u2800' || unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point))
}

func isBlankOrHidden(r rune) bool { return unicode.IsSpace(r) || isHidden(r) }

// lookalike returns the ASCII that r passes for, and what a message calls r.
// The kind is "" for a character that is what it seems.
func lookalike(r rune) (ascii, kind string) {
	const wideToASCII = '！' - '!'
	switch {
	case r <= unicode.MaxASCII:
		return string(r), ""
	case isHidden(r):
		return "", "an invisible character"
	case r == '\u00a0', r == '\u202f', r == '\u2007':
		return " ", "a no-break space"
	case unicode.IsSpace(r):
		return " ", "an unusual space"
	case '！' <= r && r <= '～':
		return string(r - wideToASCII), "a full-width character"
	}
	for _, group := range [...]struct{ members, ascii, kind string }{
		{"“”„‟«»″", `"`, "a typographic quote"},
		{"‘’‚‛‹›′´ʼ", "'", "a typographic quote"},
		{"‐‑‒–—―−﹣", "-", "a typographic dash"},
		{"•·", "-", "a bullet"},
		{"˜∼⁓〜", "~", "a typographic tilde"},
		{"⁄∕", "/", "a typographic slash"},
		{"∗", "*", "a typographic asterisk"},
		{"…", "...", "a typographic ellipsis"},
		{"、", ",", "a full-width character"},
		{"。", ".", "a full-width character"},
	} {
		if strings.ContainsRune(group.members, r) {
			return group.ascii, group.kind
		}
	}
	return string(r), ""
}

// plain returns s as it looks: without what is invisible, and with ASCII for its lookalikes.
func plain(s string) string {
	var out strings.Builder
	for _, r := range s {
		ascii, _ := lookalike(r)
		out.WriteString(ascii)
	}
	return out.String()
}

// firstLookalike returns the offset of the first lookalike in s and its description, or -1.
func firstLookalike(s string) (int, string) {
	for i, r := range s {
		if r > unicode.MaxASCII {
			if _, kind := lookalike(r); kind != "" {
				return i, fmt.Sprintf("%s (%U)", kind, r)
			}
		}
	}
	return -1, ""
}

// isOtherScript reports whether s has letters or pictures among which joiners
// and full-width punctuation are usual.
func isOtherScript(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool {
		return !isHidden(r) && (unicode.IsLetter(r) && !unicode.In(r, unicode.Latin, unicode.Common) || unicode.Is(unicode.So, r))
	})
}

// otherAccents returns s with its accents encoded in the other way that looks the same.
func otherAccents(s string) string {
	if composed := norm.NFC.String(s); composed != s {
		return composed
	}
	return norm.NFD.String(s)
}

var joinedFlags = lazyRegexp(`^(--[^=]*|-.)[,;]|[,;]--`)

// checkFlag refuses a flag that no argument would ever match.
func checkFlag(flag string) *fault {
	const apart = "list each flag by itself: [--force, -f]"
	at, what := firstLookalike(flag)
	switch {
	case at >= 0 && (!isOtherScript(flag) || !strings.Contains(flag[:at], "=")):
		return faultf("type it again in plain characters", "the flag %s holds %s", quote(flag), what)
	case strings.ContainsFunc(flag, unicode.IsSpace):
		return faultf(apart, "the flag %s holds a space", quote(flag))
	case joinedFlags().MatchString(flag):
		return faultf(apart, "the flag %s holds a comma or a semicolon", quote(flag))
	case strings.HasPrefix(flag, "---"), strings.HasPrefix(flag, `-"`), strings.HasPrefix(flag, "-'"):
		return faultf("put a space after the - that starts an entry of a list", "the flag %s starts with a - too many", quote(flag))
	}
	if name, _, _ := strings.Cut(flag, "="); len(name) > len("-#") && strings.ContainsAny(name, `#\`) {
		return faultf("remove it; a comment needs a space before its #", "the flag %s holds a # or a backslash", quote(flag))
	}
	return nil
}

// checkSpaces warns of a command that seems to have more words than it has.
func (d *decoder) checkSpaces(n *yaml.Node, command string, words int) {
	at := strings.IndexFunc(command, isOddSpace)
	if at < 0 {
		return
	}
	if seeming, _ := split(strings.Map(plainSpace, command)); len(seeming) > words {
		_, what := firstLookalike(command[at:])
		d.warn(n, faultf("type a plain space, or put the word in quotes", "the command %s holds %s, which ends no word", quote(command), what))
	}
}

func isOddSpace(r rune) bool { return r > unicode.MaxASCII && unicode.IsSpace(r) }

func plainSpace(r rune) rune {
	if isOddSpace(r) {
		return ' '
	}
	return r
}

// checkArgument warns of a word that only looks like a flag. A dry run with
// such a flag would be a real one.
func (d *decoder) checkArgument(n *yaml.Node, word string) {
	name, _, _ := strings.Cut(word, "=")
	at, what := firstLookalike(name)
	if at < 0 || strings.Contains(name, " ") || isOtherScript(name) {
		return
	}
	if looks := plain(name); len(looks) > 1 && looks[0] == '-' || strings.HasPrefix(looks, `"-`) {
		d.warn(n, faultf("if it is a flag, type it again in plain characters", "the argument %s holds %s", quote(name), what))
	}
}
