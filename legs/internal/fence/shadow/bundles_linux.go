package shadow

import "os"

// addBundles puts the bundles that hold the routes' authority in place. It runs
// before any really writable path is in the view, and before the layers are first
// read, so it neither changes the host nor counts as a leg's write.
func (w *World) addBundles() error {
	for _, bundle := range w.plan.Bundles {
		content, err := os.ReadFile(bundle.From)
		if err != nil {
			return err
		}
		// In a layer the file can be replaced, as on the host. One that the
		// layer cannot take is not this user's to replace anyway.
		if w.layerAt(bundle.At) != nil && os.WriteFile(w.root+bundle.At, content, 0o644) == nil {
			continue
		}
		if err := bind(bundle.From, w.root+bundle.At, sealed); err != nil {
			return err
		}
	}
	return nil
}
