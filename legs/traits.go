package legs

import "strings"

// Traits say what a fence holds and sees. The zero value promises nothing.
type Traits struct {
	// HoldsContent: a leg cannot create, write or remove a protected file.
	HoldsContent bool
	// HoldsMetadata: nor can it change one's mode, owner or times.
	HoldsMetadata bool
	// HoldsNetwork: only what [Leg.Network] and [Config.Sockets] allow is reached.
	HoldsNetwork bool
	// SeesWrites: [Result.Writes] lists what a leg wrote, or tried to.
	SeesWrites bool
	// HasLayer: writes succeed, in a throwaway layer that [Runner.Files] shows.
	HasLayer bool
	// InPlace: [Config.Copies] and stubs stand at the paths of the files that they replace.
	InPlace bool
	// Notes tell people what the fence never does. [Runner.Gaps] adds what is particular to a host.
	Notes []string
	// Cure tells people how to get the fence where it does not work.
	Cure string
}

// Fences lists the fences, strongest first. The last holds nothing.
func Fences() []Fence { return []Fence{Shadow, Landlock, None} }

// Traits says what the fence holds and sees.
func (f Fence) Traits() Traits {
	const open = "legs can reach the network and the host's daemon sockets"
	switch f {
	case Shadow:
		return Traits{
			HoldsContent: true, HoldsMetadata: true, HoldsNetwork: true, SeesWrites: true, HasLayer: true, InPlace: true,
			Cure: (&FenceError{Fence: f}).Cure(),
		}
	case Landlock:
		return Traits{HoldsContent: true, Cure: (&FenceError{Fence: f}).Cure(), Notes: []string{
			"writes outside the sandbox are denied, and such attempts are not seen",
			"changes of mode, owner and times are not denied, and are undone on protected paths only", open,
		}}
	case None:
		return Traits{Notes: []string{"legs' writes really happen; one to a protected path is undone afterwards", open}}
	}
	return Traits{}
}

// Probe finds out whether the fence works here; if not, the error is a [*FenceError].
// A fence that only its building can prove calls open, which should [Open] a runner with it.
func (f Fence) Probe(scratch *Scratch, open func() error) error {
	switch f {
	case Shadow:
		return open()
	case Landlock:
		return ProbeLandlock(scratch)
	}
	return nil
}

// Hints says how the fence may have caused a leg to fail, given what it printed on standard error.
func (f Fence) Hints(leg Leg, stderr string) (hints []string) {
	switch f {
	case Landlock:
		return []string{"landlock denied any writes outside the sandbox: write under $SANDBOX, add the path to rewrite or writable, or run under shadow"}
	case None:
		return nil
	}
	if leg.Network {
		hints = []string{"under shadow a leg reaches only the daemon sockets listed under sockets"}
	} else {
		hints = []string{"under shadow a leg has only loopback and no daemon sockets; network: true and sockets allow more"}
	}
	for _, known := range [][2]string{
		{"value too large for defined data type", "shadow cannot copy up what has an owner or a group other than your own: add the path to rewrite or writable; for a new file, naming it in expect.writes is enough"},
		{"device or resource busy", "under shadow, writable paths and the subject's rewritten files cannot be removed or renamed over; empty a folder instead"},
		{"cross-device link", "under shadow, renaming a folder that was there before, or a file from one layer or the sandbox to another, is a move across devices"},
		{"read-only file system", "shadow shows read-only what it cannot copy on write, and the subject's rewritten files"},
	} {
		if strings.Contains(strings.ToLower(stderr), known[0]) {
			hints = append(hints, known[1])
		}
	}
	return hints
}
