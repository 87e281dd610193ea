package shadow

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// watchMoves has the renames and links of all that the calling thread starts noted.
//
// The view has mounts where the host has none, and the kernel fails a rename or
// a link across them before any layer knows of it. Each call goes on as it would
// have: nothing is enforced here.
func (w *World) watchMoves() error {
	policy := notify.Policy{Calls: notify.FileCalls(notify.Rename, notify.Link), Decide: w.noteMove}
	return notify.Listener{Root: w.root, Policies: []notify.Policy{policy, w.diversion()}}.Install()
}

// noteMove notes the names that a call would change, unless it would fail on the host too.
func (w *World) noteMove(call *notify.Call) notify.Answer {
	c, err := call.File()
	// mv first tries its last argument with NOREPLACE, even if that is a folder to move into.
	keepsTarget := c.Op == notify.Link || c.Flags&unix.RENAME_NOREPLACE != 0
	if err != nil || keepsTarget && c.Path.Exists() || c.Op == notify.Rename && (!c.From.Exists() || c.From.Name == c.Path.Name) {
		return notify.Continue
	}
	w.moving.Lock()
	defer w.moving.Unlock()
	if c.Op == notify.Rename && !files.Within(c.From.Name, w.plan.Home) {
		w.moves[fence.Move{Path: c.From.Name, Away: true}] = true
	}
	if !files.Within(c.Path.Name, w.plan.Home) {
		w.moves[fence.Move{Path: c.Path.Name}] = true
	}
	return notify.Continue
}

// takeMoves lists what legs tried to rename or link since it was last asked.
func (w *World) takeMoves() []fence.Move {
	w.moving.Lock()
	defer w.moving.Unlock()
	defer clear(w.moves)
	return slices.SortedFunc(maps.Keys(w.moves), func(a, b fence.Move) int { return strings.Compare(a.Path, b.Path) })
}
