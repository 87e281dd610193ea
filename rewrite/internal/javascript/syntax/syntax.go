// Package syntax finds the assignments, string literals and imports of a
// JavaScript or TypeScript file, with their byte offsets. [Scan] returns them
// as a [File].
//
// It follows the whole grammar, because only the grammar knows where a value
// ends, whether a slash divides, and whether a string is a value or a type. It
// builds no tree and is no validator: it accepts some programs that an engine
// would not. JSX and Flow are errors.
package syntax

import "fmt"

// A Span is the half-open range of bytes [Start, End).
type Span struct{ Start, End int }

// A File is what [Scan] found. Types and ambient declarations leave no trace.
type File struct {
	Assignments []Assignment
	Literals    []Literal
	// Imports are the literal specifiers of import, export from and require.
	Imports []string
	// Unterminated are the ends of statements that have no semicolon, and
	// whose next line would carry on from a closing parenthesis put there.
	Unterminated []int
	// Module is whether the file has an import or export declaration.
	Module bool
	// End is where the last token ends: only comments and space follow.
	End int
}

// A Form is the way in which an [Assignment] gives a name its value.
type Form int

const (
	// Plain is an initialiser, a default, =, ||=, &&= or ??=. In a chain,
	// a = b = value, every target has the same Value.
	Plain Form = iota
	// Compound is += and its kin. Value is the whole expression.
	Compound
	// Bound is a name in the pattern of a declaration. Value is the whole
	// declarator.
	Bound
	// Unpacked is a target in the pattern of an assignment.
	Unpacked
	// Looped is a target of for-in or for-of.
	Looped
	// Enumerated is a member of an enum.
	Enumerated
)

// An Assignment gives a value to a variable, a field or a property. One whose
// value is written as a function or a class is left out.
type Assignment struct {
	Form Form
	// Name is the last name of the target: STATE in this.STATE.
	Name   string
	Target Span
	Value  Span
	// Dotted is whether the target is only names and dots, so that it can be
	// evaluated again.
	Dotted bool
	// Shorthand is whether the target is also its key, as in {STATE}.
	Shorthand bool
	// ReadByPattern is whether a default in a Bound name's own pattern reads it.
	ReadByPattern bool
}

// A Role is the place in which a [Literal] stands.
type Role int

const (
	// Value is a string, or a template with no substitution, in an expression.
	Value Role = iota
	// Head is the text of a template before its first substitution. The span
	// has no quotes.
	Head
	// Key is the quoted key of an object literal or a pattern.
	Key
	// Member is a Value or a Head in an enum, which must stay constant. The
	// span has no quotes.
	Member
)

// A Literal is a string or an untagged template. Directives, and the
// specifiers of import and export declarations, are not literals.
type Literal struct {
	Span
	Role Role
	// Text is the value, with its escapes resolved.
	Text string
}

// An Error says where the source stopped making sense.
type Error struct {
	Offset  int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("byte %d: %s", e.Offset, e.Message) }

// Scan reads src, as TypeScript if typed. It takes time in proportion to the
// size of src, and does not change it. The error is an [*Error].
func Scan(src []byte, typed bool) (*File, error) {
	p := newParser(src, typed)
	p.statements()
	if p.tok.kind != endToken {
		p.unexpected()
	}
	if p.failed || p.exhausted {
		return nil, &p.furthest
	}
	p.file.End = p.previousEnd
	return &p.file, nil
}
