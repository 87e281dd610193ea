package reports

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// withEffects gives one passing leg an effect of each kind, another too many to
// show, and makes a third end without a verdict after a difference.
func withEffects(r *Report) {
	r.Legs[0].Effects = []Effect{
		{Kind: EffectFile, Target: "/srv/data/snapshot.json", Change: ChangeModified},
		{Kind: EffectFile, Target: "/srv/backups/2025", Change: ChangeDeleted, Count: 412},
		{Kind: EffectCommand, Target: "systemctl", Count: 2},
		{Kind: EffectRequest, Target: "POST https://hooks.example.com/**"},
		{Kind: EffectSignal, Target: "TERM 812 (nginx)", Blocked: true},
		{Kind: EffectFile, Target: "/etc/app.conf", Change: ChangeModified, Blocked: true},
	}
	r.Legs[0].Logs = []LogTail{{"/var/log/app.log", "a passing leg's log\n"}}
	for i := range 12 {
		r.Legs[1].Effects = append(r.Legs[1].Effects, Effect{Kind: EffectFile, Target: fmt.Sprint("/srv/out/", i), Change: ChangeCreated})
	}
	r.Legs[1].Effects, r.Legs[1].EffectsOmitted = append(r.Legs[1].Effects, Effect{Kind: EffectCommand, Target: "mail"}), 3
	l := &r.Legs[2]
	l.Status, l.Exit, l.Error = StatusIncomplete, new(1), "it failed after a difference"
	l.Effects = []Effect{{Kind: EffectFile, Target: "/var/log/app.log", Change: ChangeModified}}
	l.Differences = []FenceDifference{{"/srv/backups/a", "the write parted it from its hard links"}}
	l.Logs = []LogTail{{"/var/log/app.log", "the two copies differ\n"}}
}

func TestAPassingLegKeepsNoLog(t *testing.T) {
	yaml := render(t, edited(withEffects).YAML)
	if strings.Contains(yaml, "a passing leg's log") || !strings.Contains(yaml, "the two copies differ") {
		t.Errorf("want the log of the leg that did not pass, and no other:\n%s", yaml)
	}
}

func TestWriteEffectsTellsNoneFromNotSeen(t *testing.T) {
	for want, leg := range map[string]Leg{
		"effects: not seen\n": {},
		"effects: none\n":     {Effects: []Effect{}},
		"effects: 1 command\n  > command: a\\x1b\nunlike the host: /a: b\n": {
			Effects: []Effect{{Kind: EffectCommand, Target: "a\x1b"}}, Differences: []FenceDifference{{"/a", "b"}},
		},
	} {
		if got := render(t, func(w io.Writer) error { return leg.WriteEffects(w, Style{}) }); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestStrict(t *testing.T) {
	const untouched = "the destination of SNAPSHOT_PATH is never touched by any leg, so its redirect is unproven"
	shard := Selection{Shard: &Shard{1, 2}, Legs: []string{"writes a snapshot"}}
	for name, c := range map[string]struct {
		edit func(*Report)
		want Verdict
	}{
		"no warning":               {func(r *Report) { r.Warnings = nil }, VerdictPass},
		"a warning":                {func(*Report) {}, VerdictFail},
		"a warning, not strict":    {func(r *Report) { r.Strict = false }, VerdictPass},
		"a leg has no verdict":     {func(r *Report) { r.Legs[1].Status = StatusIncomplete }, VerdictIncomplete},
		"untouched":                {func(r *Report) { r.Warnings = []string{untouched} }, VerdictFail},
		"untouched in one shard":   {func(r *Report) { r.Warnings, r.Selection = []string{untouched}, shard }, VerdictPass},
		"any other in one's shard": {func(r *Report) { r.Selection = shard }, VerdictFail},
	} {
		r := edited(func(r *Report) {
			r.Strict, r.Warnings = true, []string{"leg a deleted /srv/other"}
			c.edit(r)
		})
		if r.Verdict != c.want {
			t.Errorf("%s: got %s, want %s", name, r.Verdict, c.want)
		}
		if c.want != VerdictFail {
			continue
		}
		if got := text(t, r, Style{}); !strings.HasSuffix(got, "GATE FAILED: 1 warning under strict\n") {
			t.Errorf("%s: the verdict line does not give the cause:\n%s", name, got)
		}
		if got := render(t, r.JUnit); !strings.Contains(got, `errors="1"`) || !strings.Contains(got, r.Warnings[0]) {
			t.Errorf("%s: JUnit is not red with the warning:\n%s", name, got)
		}
	}
}
