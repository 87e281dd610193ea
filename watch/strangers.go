package watch

import (
	"context"
	"errors"
	"fmt"

	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/notice"
)

// awaitStrangers returns once no run with another state folder may restore
// anything in the zones, and keeps such runs out until the notice is removed.
// Their records are private, so only the tops of the zones can be compared.
func awaitStrangers(ctx context.Context, zones []*zone, opts Options) (*notice.Notice, error) {
	trees := make([]string, len(zones))
	for i, z := range zones {
		trees[i] = z.trail.path
	}
	var posted *notice.Notice
	party, told := Resolve(opts.StateDir), false
	err := journal.Poll(ctx, func() (done bool, err error) {
		posted, err = notice.Post(party, trees)
		taken := errors.Is(err, notice.ErrTaken)
		if taken && !told && opts.Waiting != nil {
			told = true
			opts.Waiting(Run{})
		} else if !taken && err != nil && opts.Warn != nil {
			opts.Warn(fmt.Errorf("this run cannot take turns with runs that have another state folder: %w", err))
		}
		return !taken, nil
	})
	return posted, err
}
