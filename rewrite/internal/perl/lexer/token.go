// Package lexer splits Perl source into tokens with byte offsets, without running any of it. Call [Scan].
//
// Perl's grammar depends on subroutines that other files declare, so a slash after an unknown word may divide or
// may open a pattern. Scan takes the likelier reading and lists the place in [File.Doubts]; [ScanOtherwise] takes the
// other one, so that a caller can tell whether the difference matters to it. Source filters are not seen.
package lexer

import (
	"bytes"
	"fmt"
)

// Kind is the class of a token. Blanks, comments, POD and the data section make no tokens.
type Kind uint8

const (
	None     Kind = iota // beyond either end of the file
	Word                 // a keyword, or the name of a subroutine, package or handle
	Key                  // a word that only stands for itself: a hash key, a method, a label
	Variable             // a sigil and a name
	Cast                 // a sigil that dereferences what follows
	Number
	String  // '', "", q or qq
	Words   // qw
	Pattern // m, qr, s, tr or y
	Input   // a command in backquotes, a read or a glob
	Heredoc // the marker; its body lies between later tokens
	Operator
	Open
	Close
	Inert // a prototype, an attribute or a format
)

// A Token is the bytes from Start up to End.
type Token struct {
	Kind       Kind
	Start, End int
	// Body is the inside of a quote-like token (both parts of a substitution), or the lines of a heredoc.
	Body Span
	// Interpolates says that variables in Body are expanded, and Evaluates that Body ends in code (s///e).
	Interpolates, Evaluates bool
	// Brace says what a curly bracket encloses.
	Brace Brace
	// Mate is the index of a bracket's partner, and Parent that of the innermost bracket around the token, or -1.
	Mate, Parent int
}

// A Span is the bytes from Start up to End.
type Span struct{ Start, End int }

// Brace is the role of a pair of curly brackets.
type Brace uint8

const (
	Block     Brace = iota + 1 // statements, after which a new term or statement starts
	Value                      // an anonymous hash, or the body of do, eval or an anonymous sub
	Subscript                  // a hash key, or what a Cast dereferences
)

// A File is a source and its tokens. Its brackets balance.
type File struct {
	Source []byte
	Tokens []Token
	// Data is what follows __END__ or __DATA__.
	Data Span
	// Doubts are the offsets of slashes that could be read either way.
	Doubts []int
}

// At returns token i, or one of kind None where there is none.
func (f *File) At(i int) Token {
	if i < 0 || i >= len(f.Tokens) {
		return Token{Mate: -1, Parent: -1}
	}
	return f.Tokens[i]
}

// Text returns the source of token i.
func (f *File) Text(i int) string {
	t := f.At(i)
	return string(f.Source[t.Start:t.End])
}

// Is reports whether token i is one of the given keywords, operators or brackets.
func (f *File) Is(i int, texts ...string) bool {
	t := f.At(i)
	if t.Kind == None || t.Kind == Key {
		return false
	}
	for _, text := range texts {
		if string(f.Source[t.Start:t.End]) == text {
			return true
		}
	}
	return false
}

// StartsStatement reports whether a statement could begin with token i.
func (f *File) StartsStatement(i int) bool {
	return i == 0 || f.Is(i-1, ";", "{") || f.At(i-1).Brace == Block || f.At(i-1).Kind == Inert
}

// Body returns the inside of the quote-like token i.
func (f *File) Body(i int) []byte {
	body := f.At(i).Body
	return f.Source[body.Start:body.End]
}

// Line returns the number of the line that holds the offset.
func (f *File) Line(offset int) int {
	return 1 + bytes.Count(f.Source[:offset], []byte{'\n'})
}

// An Error says why a source is not Perl as far as this package can tell.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }
