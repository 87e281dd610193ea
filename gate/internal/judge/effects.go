package judge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/expect"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// maxNamed bounds the paths that one warning names.
const maxNamed = 3

// Undeclared returns the warning for a leg that deleted or overwrote files which the
// manifest does not say it may, if it did. replaced lists its changes to files that were there.
func Undeclared(g *config.Gate, leg *manifest.Leg, replaced []legs.Write, isState func(path string) bool) (warnings []string) {
	if len(replaced) == 0 {
		return nil
	}
	declared := g.Declared()
	stray := slices.DeleteFunc(slices.Clone(replaced), func(w legs.Write) bool {
		if slices.ContainsFunc(declared, func(path string) bool { return files.Within(w.Path, path) }) || mayWrite(leg, w.Path) {
			return true
		}
		_, breach := g.Protected.CoversEntry(w.Path)
		return breach || isState(w.Path)
	})
	if len(stray) == 0 {
		return nil
	}
	named := summarize(stray, func(e reports.Effect) string {
		if e.Change == reports.ChangeDeleted {
			return "deleted " + e.Target
		}
		return "overwrote " + e.Target
	})
	return []string{fmt.Sprintf("leg %q %s, which the manifest does not declare; if it should, list that under state or expect.writes", leg.Name, named)}
}

// StandIns returns the warning for a leg that created in the sandbox what the host already has, if it did.
// On the host it would have met those files, and changed them.
func StandIns(g *config.Gate, leg *manifest.Leg, standIns []legs.Write) (warnings []string) {
	standIns = slices.DeleteFunc(slices.Clone(standIns), func(w legs.Write) bool {
		return g.IsProtected(w.Path) || g.IsWritable(w.Path) || mayWrite(leg, w.Path)
	})
	if len(standIns) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("leg %q made %s anew in the sandbox, beside the copy or a destination, and never met what the host has there; "+
		"give the script that path, rewrite its constant with seed: live, or if no result depends on it, list it under expect.writes",
		leg.Name, summarize(standIns, func(e reports.Effect) string { return e.Target }))}
}

func mayWrite(leg *manifest.Leg, path string) bool {
	return leg.Expect.Writes != nil && expect.Allowed(leg.Expect.Writes.Globs, path)
}

// summarize turns changes into effects, and spells the first few.
func summarize(changes []legs.Write, spell func(reports.Effect) string) string {
	list, _ := effects.List(changes, legs.Result{})
	var named []string
	for _, e := range list[:min(len(list), maxNamed)] {
		named = append(named, spell(e))
	}
	if len(list) > maxNamed {
		named = append(named, "more")
	}
	return strings.Join(named, " and ")
}

// Differences returns a warning for each place where the fence was unlike the host. The error
// says that one could hide a write to a protected path, so that the leg cannot pass.
func Differences(leg string, differences []legs.Difference) (warnings []string, err error) {
	return DifferencesFor(fmt.Sprintf("in leg %q", leg), differences)
}

// DifferencesFor is [Differences] for any command. Each warning starts with where.
func DifferencesFor(where string, differences []legs.Difference) (warnings []string, err error) {
	for _, d := range differences {
		text := d.Message
		if d.Path != "" {
			text = d.Path + ": " + text
		}
		warnings = append(warnings, where+" the fence was unlike the host: "+text)
		if d.MayHideWrite && err == nil {
			err = errors.New("a write to a protected path may have gone unseen: " + text)
		}
	}
	return warnings, err
}
