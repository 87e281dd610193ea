package problem

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/legate-ci/legate/reports"
)

func TestListKeepsWhereAnErrorAroseAndSetsItsHintApart(t *testing.T) {
	got := List(errors.Join(fmt.Errorf("setup: %w", New("free some", "no room")), New("", "no hint")))
	want := []reports.Problem{{Message: "setup: no room", Hint: "free some"}, {Message: "no hint"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if text := New("", "no hint").Error(); text != "no hint" {
		t.Errorf("an error with no hint reads %q", text)
	}
}
