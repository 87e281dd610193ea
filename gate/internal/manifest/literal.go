package manifest

// Literal is a text as it stands in an expanded [StubRule.Args] that is to match just that text.
func Literal(text string) string { return escapeGlob(text) }
