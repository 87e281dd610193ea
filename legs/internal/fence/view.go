package fence

import "strings"

// WithStubs returns the view with stubs of its own, beside those of [Spec.Stubs].
func (v View) WithStubs(stubs []Cover) View {
	for _, stub := range stubs {
		v.Stubs += stub.At + "\x00" + stub.From + "\x00"
	}
	return v
}

// OwnStubs returns what [View.WithStubs] was given.
func (v View) OwnStubs() (stubs []Cover) {
	for paths := strings.Split(v.Stubs, "\x00"); len(paths) > 2; paths = paths[2:] {
		stubs = append(stubs, Cover{At: paths[0], From: paths[1]})
	}
	return stubs
}
