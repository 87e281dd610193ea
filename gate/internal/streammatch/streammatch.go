// Package streammatch reports whether a regular expression matches a long stream.
//
// [Match] gives the answer of [regexp.Regexp.Match] on the whole text, in
// bounded memory. It is many times faster than [regexp.Regexp.MatchReader],
// which follows every thread of the pattern for every character.
package streammatch

import (
	"bytes"
	"io"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	chunkSize = 256 << 10
	cacheSize = 8 << 20 // bytes of states and transitions, roughly
)

// Match reports whether pattern, as [regexp.Compile] made it, matches anywhere in r.
func Match(pattern *regexp.Regexp, r io.Reader) (bool, error) {
	return match(pattern, r, chunkSize, cacheSize)
}

func match(pattern *regexp.Regexp, r io.Reader, chunkSize, cacheSize int) (bool, error) {
	tree, program, err := compile(pattern)
	if err != nil {
		return false, err
	}
	s := search{dfa: newDFA(program, cacheSize), literals: requiredLiterals(tree), barrier: barriers(program)}
	buffer := make([]byte, 0, chunkSize+utf8.UTFMax)
	for {
		n, err := r.Read(buffer[len(buffer):cap(buffer)])
		if err != nil && err != io.EOF {
			return false, err
		}
		buffer = buffer[:len(buffer)+n]
		if err == io.EOF {
			return s.scan(buffer) || s.next(endOfText) == matched, nil
		}
		whole := wholeRunes(buffer)
		if s.scan(buffer[:whole]) {
			return true, nil
		}
		buffer = append(buffer[:0], buffer[whole:]...)
	}
}

func compile(pattern *regexp.Regexp) (*syntax.Regexp, *syntax.Prog, error) {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return nil, nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	return tree, program, err
}

// wholeRunes returns the length of text without a last character that may be cut short.
func wholeRunes(text []byte) int {
	for i := max(len(text)-utf8.UTFMax+1, 0); i < len(text); i++ {
		if !utf8.FullRune(text[i:]) {
			return i
		}
	}
	return len(text)
}

// A search runs the automaton only where a match can lie: around a literal
// that every match holds, and between bytes that no match holds.
type search struct {
	*dfa
	literals [][]byte
	barrier  [256]bool
}

// scan reports whether a match ends in text, which follows that of the last call.
func (s *search) scan(text []byte) bool {
	if len(s.literals) == 0 {
		s.run(text, 0, len(text))
		return s.state == matched
	}
	sample := text[:len(text)/64]
	rarest := slices.MinFunc(s.literals, func(a, b []byte) int { return bytes.Count(sample, a) - bytes.Count(sample, b) })
	for at := s.run(text, 0, 0); at < len(text) && s.state != matched; {
		found := len(text) // a literal may start in this text and end in the next
		if i := bytes.Index(text[at:], rarest); i >= 0 {
			found = at + i
		}
		start := found
		for start > at && !s.barrier[text[start-1]] {
			start--
		}
		if start > at {
			s.state = idleAfter(rune(text[start-1]))
		}
		at = s.run(text, start, found+1)
	}
	return s.state == matched
}

// requiredLiterals returns a few texts that every match of re holds, the longest first.
func requiredLiterals(re *syntax.Regexp) [][]byte {
	const most = 4
	var literals [][]byte
	switch re.Op {
	case syntax.OpLiteral:
		// U+FFFD also matches each byte that is not UTF-8.
		if text := []byte(string(re.Rune)); re.Flags&syntax.FoldCase == 0 && !bytes.Contains(text, []byte("\ufffd")) {
			literals = append(literals, text)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			literals = append(literals, requiredLiterals(sub)...)
		}
	}
	slices.SortStableFunc(literals, func(a, b []byte) int { return len(b) - len(a) })
	return literals[:min(len(literals), most)]
}

// barriers marks the ASCII characters that no part of program matches.
func barriers(program *syntax.Prog) (barrier [256]bool) {
	for r := range rune(utf8.RuneSelf) {
		barrier[r] = !slices.ContainsFunc(program.Inst, func(inst syntax.Inst) bool { return consumes(&inst, r) })
	}
	return barrier
}
