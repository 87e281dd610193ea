package fence

import (
	"strconv"
	"testing"
)

func TestAFullLogStillTakesWhatMayHideAWrite(t *testing.T) {
	var log Log
	for i := range maxLogged + 5 {
		log.Effect(Signal, strconv.Itoa(i), true)
		log.Difference(Difference{Path: strconv.Itoa(i)})
	}
	log.Effect(Signal, "0", true)
	for range 2 {
		log.Difference(Difference{Path: "live", MayHideWrite: true})
	}
	seen := log.Take()
	if len(seen.Effects) != maxLogged || seen.EffectsOmitted != 5 || seen.Effects[0].Count != 2 {
		t.Errorf("%d effects and %d omitted; the first is %+v", len(seen.Effects), seen.EffectsOmitted, seen.Effects[0])
	}
	if len(seen.Differences) != maxLogged+1 || !seen.Differences[maxLogged].MayHideWrite {
		t.Errorf("%d differences", len(seen.Differences))
	}
	if log.Effect(Signal, "0", true); log.Take().Effects[0].Count != 1 {
		t.Error("an effect was carried over to the next leg")
	}
}
