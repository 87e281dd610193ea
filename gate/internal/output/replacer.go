package output

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

// Mask is what stands in for a secret.
const Mask = "***"

// A Replacer swaps fixed strings for others in one pass. The match that starts
// first wins, and of those the longest; but no byte of a secret is ever let
// through, however it overlaps another match. A Replacer never changes and is
// safe for concurrent use. A nil Replacer replaces nothing.
type Replacer struct {
	needles []needle    // by first byte, then longest first
	second  [256]uint32 // by first byte: which second bytes, modulo 32, may follow
	longest int
}

type needle struct {
	old, new string
	secret   bool
}

// NewMasker returns a Replacer that turns each secret into [Mask]: as it is,
// line by line, and as JSON, Go, Python, YAML, a shell or a URL would quote it.
// It returns nil if every secret is blank.
func NewMasker(secrets ...string) *Replacer {
	var needles []needle
	for _, secret := range secrets {
		for _, spelling := range secretSpellings(secret) {
			needles = append(needles, needle{spelling, Mask, true})
		}
	}
	return newReplacer(needles)
}

// NewNormaliser returns a Replacer from pairs of a path and what it should read
// as, also where JSON has escaped the path. A path that runs on into a letter
// or digit is another path, and stays: /app is not found in /apple. Nor is
// a top-level folder found inside another path, such as /var/log/app. If a path
// is given twice, its first pair counts.
func NewNormaliser(oldnew ...string) *Replacer {
	if len(oldnew)%2 != 0 {
		panic("output.NewNormaliser: odd argument count")
	}
	var needles []needle
	for pair := range slices.Chunk(oldnew, 2) {
		if pair[0] == "" || pair[0] == "/" {
			continue
		}
		needles = append(needles, needle{old: pair[0], new: pair[1]})
		for _, style := range jsonStyles() {
			if old := style.escape(pair[0]); old != pair[0] {
				needles = append(needles, needle{old: old, new: style.escape(pair[1])})
			}
		}
	}
	return newReplacer(needles)
}

// Join returns a Replacer that normalises and masks at once; either may be nil.
// Two passes would not do: normalising first could leave half of a secret that
// holds a path, and masking first could spoil a path that holds a short secret.
func Join(normaliser, masker *Replacer) *Replacer {
	if normaliser == nil || masker == nil {
		return cmp.Or(normaliser, masker)
	}
	needles := slices.Clone(masker.needles)
	for _, n := range normaliser.needles {
		n.new = masker.String(n.new)
		needles = append(needles, n)
	}
	return newReplacer(needles)
}

func newReplacer(needles []needle) *Replacer {
	if len(needles) == 0 {
		return nil
	}
	slices.SortStableFunc(needles, func(a, b needle) int {
		return cmp.Or(cmp.Compare(a.old[0], b.old[0]), len(b.old)-len(a.old), strings.Compare(a.old, b.old))
	})
	r := &Replacer{needles: slices.CompactFunc(needles, func(a, b needle) bool { return a.old == b.old })}
	for _, n := range r.needles {
		r.longest = max(r.longest, len(n.old))
		if len(n.old) == 1 {
			r.second[n.old[0]] = ^uint32(0)
		} else {
			r.second[n.old[0]] |= 1 << (n.old[1] % 32)
		}
	}
	return r
}

// String returns s with the replacements made.
func (r *Replacer) String(s string) string {
	if r == nil || s == "" {
		return s
	}
	return string(r.Bytes([]byte(s)))
}

// Bytes returns b with the replacements made. It does not change b.
func (r *Replacer) Bytes(b []byte) []byte {
	if r == nil {
		return b
	}
	p := pass{Replacer: r}
	return p.advance(make([]byte, 0, len(b)), b, len(b))
}

// Reader returns src with the replacements made, wherever its reads end.
func (r *Replacer) Reader(src io.Reader) io.Reader {
	if r == nil {
		return src
	}
	return &replacingReader{pass: pass{Replacer: r}, src: src}
}

// A pass is a Replacer's progress through one stream.
type pass struct {
	*Replacer
	before  []byte // the last bytes that were passed, up to maxName
	covered int    // how many of the coming bytes an earlier match stands for
	masking bool   // whether that match was a secret
}

// advance appends to dst what src[:n] becomes. The rest of src is lookahead.
func (p *pass) advance(dst, src []byte, n int) []byte {
	done := p.covered
	for i := 0; i < n; i++ {
		second := p.second[src[i]]
		if second == 0 || i+1 < len(src) && second&(1<<(src[i+1]%32)) == 0 {
			continue
		}
		overlaps := i < done
		found := p.match(src[i:], overlaps)
		if found == nil || i+len(found.old) <= done || found.isTopLevel() && p.followsFolder(src[:i]) {
			continue
		}
		if !overlaps {
			dst = append(dst, src[done:i]...)
		}
		if !overlaps || !p.masking {
			dst = append(dst, found.new...)
		}
		done, p.masking = i+len(found.old), found.secret
	}
	p.covered = max(done-n, 0)
	return append(dst, src[min(done, n):n]...)
}

// maxName is the length of a slash and the longest name of a file.
const maxName = 256

// isTopLevel reports whether n is a path such as /src, where containers keep a
// checkout, and which is also how many unrelated paths end.
func (n *needle) isTopLevel() bool { return !n.secret && strings.LastIndexByte(n.old, '/') == 0 }

// followsFolder reports whether the text so far ends in a slash and a name.
func (p *pass) followsFolder(passed []byte) bool {
	text := string(p.before) + string(passed[max(len(passed)-maxName, 0):])
	rest := strings.TrimRightFunc(text, func(c rune) bool { return c > '~' || isAlphanumeric(byte(c)) || strings.ContainsRune("._-", c) })
	return rest != text && strings.HasSuffix(rest, "/") && len(text)-len(rest) < maxName
}

// match returns the longest needle that src starts with.
func (r *Replacer) match(src []byte, secretsOnly bool) *needle {
	i, _ := slices.BinarySearchFunc(r.needles, src[0], func(n needle, first byte) int {
		return cmp.Compare(n.old[0], first)
	})
	for ; i < len(r.needles) && r.needles[i].old[0] == src[0]; i++ {
		n := &r.needles[i]
		end := len(n.old)
		if end > len(src) || string(src[:end]) != n.old {
			continue
		}
		runsOn := end < len(src) && isAlphanumeric(src[end]) && n.old[end-1] != '/'
		if n.secret || !secretsOnly && !runsOn {
			return n
		}
	}
	return nil
}

type replacingReader struct {
	pass
	src     io.Reader
	in, out []byte
	unread  []byte // the end of out
	step    int
	err     error
}

func (r *replacingReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.fill()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *replacingReader) fill() {
	r.step = min(max(4*r.step, 512), chunkSize) // a short stream never pays for a big buffer
	held := len(r.in)
	r.in = slices.Grow(r.in, r.step)
	var n int
	n, r.err = r.src.Read(r.in[held : held+r.step])
	r.in = r.in[:held+n]

	// The last bytes may begin a secret. Only a clean end of the stream frees them.
	ready := max(len(r.in)-r.longest, 0)
	if errors.Is(r.err, io.EOF) {
		ready = len(r.in)
	}
	r.out = r.advance(r.out[:0], r.in, ready)
	r.unread = r.out
	r.before = append(r.before, r.in[max(ready-maxName, 0):ready]...)
	r.before = r.before[max(len(r.before)-maxName, 0):]
	r.in = append(r.in[:0], r.in[ready:]...)
}
