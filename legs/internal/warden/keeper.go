package warden

import (
	"errors"
	"math"
	"time"

	"github.com/legate-ci/legate/legs/internal/proc"
)

// keeperName is argv[0] of a keeper: this same program once more, behind the fence, as
// the parent of one service. It adopts the service's orphans, so whatever comes to the
// warden is a leg's. When its socket closes, as it does if the warden dies, it ends the service.
const keeperName = "legate-keeper"

// stopPatience is how long a service has to end after SIGTERM.
const stopPatience = 3 * time.Second

// keep is the keeper process. It answers one request as a warden would, and sends
// an empty reply first, once the command has started.
func keep() {
	c := newConn(controlFD)
	proc.SurviveSignals()
	var req request
	if errors.Join(proc.WithholdDescriptors(), hideKeeper(), proc.AdoptOrphans(), c.receive(&req)) != nil {
		return
	}
	const forever = math.MaxInt64 / 4
	cmd := req.Command
	cmd.Timeout, cmd.Linger, cmd.MaxOutput, cmd.Grace = forever, forever, forever, stopPatience
	exit, err := proc.Run(cmd, proc.Parent{
		Stop: c.fd, Reaper: true, Buffer: make([]byte, 32<<10),
		Started: func() { _ = c.send(&reply{}) }, // if the warden is gone, Stop says so
		Output:  func(fd int, p []byte) error { return c.send(&reply{Stream: fd, Output: p}) },
	})
	end := &reply{Outcome: Outcome{Exit: exit}}
	if err != nil {
		end.Error = err.Error()
	}
	_ = c.send(end)
}
