package fence

import "sync"

// An Effect is something other than a write that a leg did to the host, or tried to.
type Effect struct {
	Kind, Target string
	Blocked      bool
	Count        int
}

// The kinds of effect. Reports use the same words.
const (
	Command    = "command"
	Request    = "request"
	Signal     = "signal"
	Socket     = "socket"
	Connection = "connection"
)

// A Difference is a place where the fence could not do what the host would have done.
type Difference struct {
	Path, Message string
	MayHideWrite  bool
}

// maxLogged bounds the distinct effects of one leg, and its differences of either kind.
const maxLogged = 1000

// A Log gathers one leg's effects and differences, in the order of their first
// occurrence. The zero value is ready, and safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	seen    Seen
	effects map[Effect]int // the place of each in seen.Effects
	known   map[Difference]bool
	hiding  int // how many differences may hide a write
}

// Effect counts one occurrence of an effect.
func (l *Log) Effect(kind, target string, blocked bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := Effect{Kind: kind, Target: target, Blocked: blocked}
	i, listed := l.effects[key]
	if !listed {
		if i = len(l.seen.Effects); i == maxLogged {
			l.seen.EffectsOmitted++
			return
		} else if i == 0 {
			l.effects = map[Effect]int{}
		}
		l.effects[key], l.seen.Effects = i, append(l.seen.Effects, key)
	}
	l.seen.Effects[i].Count++
}

// Difference notes a difference once. Those that may hide a write have a bound of
// their own, so that no number of others can crowd them out.
func (l *Log) Difference(d Difference) {
	l.mu.Lock()
	defer l.mu.Unlock()
	alike := len(l.known) - l.hiding
	if d.MayHideWrite {
		alike = l.hiding
	}
	if l.known[d] || alike == maxLogged {
		return
	}
	if l.known == nil {
		l.known = map[Difference]bool{}
	}
	if l.known[d], l.seen.Differences = true, append(l.seen.Differences, d); d.MayHideWrite {
		l.hiding++
	}
}

// Take returns what was logged since it was last called.
func (l *Log) Take() (seen Seen) {
	l.mu.Lock()
	defer l.mu.Unlock()
	seen, l.seen, l.effects, l.known, l.hiding = l.seen, Seen{}, nil, nil, 0
	return seen
}
