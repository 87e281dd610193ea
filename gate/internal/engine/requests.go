package engine

import (
	"slices"

	"github.com/legate-ci/legate/gate/internal/expect"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/web"
)

// endRoutes takes in what a process, now dead, sent to its routes. The session is nil if it had none.
func (l *legRun) endRoutes(p *process, session *web.Session) {
	if session == nil {
		return
	}
	r, record := l.run, session.End()
	p.requests, l.requests = record, append(l.requests, record)
	judge.AddRequests(&p.Result, record)
	l.seen.Errors = append(l.seen.Errors, record.Err)
	if !p.workspace.IsCandidate() {
		return
	}
	if p.step.HTTP {
		l.seen.Failures = append(l.seen.Failures, judge.Unrouted(record, p.step.Line)...)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.opts.ListRequests != nil {
		r.opts.ListRequests(p.step.Name, record.Requests.Values())
	}
	if r.opts.ShowDiff != nil && len(record.Requests.Entries) > 0 {
		r.opts.ShowDiff(r.Mask(p.step.Name), r.Mask(record.URLs()))
	}
}

// feedRequests lets the checks read what a process sent. Where a request could have
// gone round the routes, those checks are dropped: the report lists http as unchecked.
func (l *legRun) feedRequests(p *process, want *manifest.Expect, got *expect.Observed) {
	if !l.run.Fence.Traits().HoldsNetwork {
		want.Requests = nil
		want.Inputs = slices.DeleteFunc(slices.Clone(want.Inputs), func(c manifest.InputCheck) bool { return c.Route })
	} else if p.requests != nil {
		got.Requests = p.requests.Log
		got.RouteInput = func(route string) (output.Content, error) { return p.requests.Input(route) }
	}
}
