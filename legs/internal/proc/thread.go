package proc

import "runtime"

// OnThrowawayThread runs work on a thread that ends with it, so that work may
// put that thread under restrictions that cannot be lifted.
func OnThrowawayThread(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		if !onMainThread() {
			result <- work()
			return
		}
		// Go never ends the main thread. Holding it forces the work onto another.
		defer runtime.UnlockOSThread()
		result <- OnThrowawayThread(work)
	}()
	return <-result
}
