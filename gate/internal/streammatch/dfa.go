package streammatch

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const endOfText = -1

// A state is the place of its row in the table of transitions.
type state uint32

const rowSize = 256

// In the idle states no match is under way. They differ in the last character
// read, which is all that ^, $ and \b need to know.
const (
	unknown state = iota * rowSize
	matched
	idleAtStart
	idleAfterLine
	idleAfterWord
	idleAfterOther
	firstBusy
)

// lastRunes holds a character that leads to each idle state, in their order.
var lastRunes = [...]rune{endOfText, '\n', 'a', ' '}

func idleAfter(r rune) state {
	switch {
	case r == '\n':
		return idleAfterLine
	case syntax.IsWordChar(r):
		return idleAfterWord
	}
	return idleAfterOther
}

// threads is what a state stands for: the instructions that wait for the next
// character, four bytes each, and the kind of the last one.
type threads struct {
	waiting string
	last    rune
}

// A dfa is a deterministic automaton whose states are built as the text reaches
// them. When they fill the cache, it forgets them all and goes on.
type dfa struct {
	program *syntax.Prog
	state   state

	table   []state           // by state and ASCII byte
	wide    map[[2]rune]state // by state and any other character
	threads []threads         // by row
	states  map[threads]state

	used, cacheSize int
	visited         []bool
}

func newDFA(program *syntax.Prog, cacheSize int) *dfa {
	d := &dfa{program: program, state: idleAtStart, cacheSize: cacheSize, visited: make([]bool, len(program.Inst))}
	d.forget()
	return d
}

func (d *dfa) forget() {
	d.table, d.threads = append(d.table[:0], make([]state, idleAtStart)...), make([]threads, idleAtStart/rowSize)
	d.wide, d.states, d.used = map[[2]rune]state{}, map[threads]state{}, 0
	for _, last := range lastRunes {
		d.stateOf(threads{last: last})
	}
}

func (d *dfa) stateOf(t threads) state {
	s, known := d.states[t]
	if !known {
		s = state(len(d.table))
		d.states[t], d.threads = s, append(d.threads, t)
		d.table = append(d.table, make([]state, rowSize)...)
		d.used += 4*rowSize + len(t.waiting)
	}
	return s
}

// run reads text from at. It stops after a match, at the end of the text, or
// once it is idle at or after until, and returns where.
func (d *dfa) run(text []byte, at, until int) int {
	s, table := d.state, d.table
	for at < len(text) && (at < until || s >= firstBusy) {
		if next := table[s+state(text[at])]; next > matched {
			s = next
			at++
			continue
		}
		r, size := utf8.DecodeRune(text[at:])
		d.state = s
		s = d.next(r)
		table, at = d.table, at+size
		if s == matched {
			break
		}
	}
	d.state = s
	return at
}

// next returns the state that follows the present one on r.
func (d *dfa) next(r rune) state {
	const wideEntrySize = 32
	if s := d.wide[[2]rune{rune(d.state), r}]; s != unknown {
		return s
	}
	from := d.threads[d.state/rowSize]
	to, found := d.step(from, r)
	if found {
		return matched
	}
	if d.used > d.cacheSize {
		d.forget()
		d.state = d.stateOf(from)
	}
	s := d.stateOf(to)
	if 0 <= r && r < utf8.RuneSelf {
		d.table[d.state+state(r)] = s
	} else {
		d.wide[[2]rune{rune(d.state), r}] = s
		d.used += wideEntrySize
	}
	return s
}

// step moves every thread, and a new one, over r. It reports whether one has
// matched before r.
func (d *dfa) step(from threads, r rune) (threads, bool) {
	context := syntax.EmptyOpContext(from.last, r)
	todo, waiting := []uint32{uint32(d.program.Start)}, []uint32(nil)
	for pc := range slices.Chunk([]byte(from.waiting), 4) {
		todo = append(todo, binary.LittleEndian.Uint32(pc))
	}
	clear(d.visited)
	for i := 0; i < len(todo); i++ {
		if d.visited[todo[i]] {
			continue
		}
		d.visited[todo[i]] = true
		switch inst := &d.program.Inst[todo[i]]; inst.Op {
		case syntax.InstMatch:
			return threads{}, true
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				todo = append(todo, inst.Out)
			}
		default:
			if consumes(inst, r) {
				waiting = append(waiting, inst.Out)
			}
		}
	}
	slices.Sort(waiting)
	var packed []byte
	for _, pc := range slices.Compact(waiting) {
		packed = binary.LittleEndian.AppendUint32(packed, pc)
	}
	return threads{string(packed), d.threads[idleAfter(r)/rowSize].last}, false
}

func consumes(inst *syntax.Inst, r rune) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
		return inst.MatchRune(r)
	}
	return false
}
