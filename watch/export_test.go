package watch

// Limit puts n in the place of [MaxEntries] for a set that has not been used yet.
func Limit(s *Set, n int) *Set {
	for _, r := range s.inner.Rules {
		r.Limit = n
	}
	return s
}
