package manifest

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// text returns a scalar as it was typed, whatever YAML would make of it: yes,
// 010 and 1.10 are not a boolean, an octal and a float.
func (d *decoder) text(f field) (string, bool) {
	switch {
	case f.value.Kind != yaml.ScalarNode:
		d.wrongType(f, "text", `put text in quotes if it holds ": " or starts with [ or {`)
	case isBlank(f.value):
		d.wrongType(f, "text", `give it a value; "" is empty text, and a # after a space starts a comment`)
	default:
		return f.value.Value, true
	}
	return "", false
}

// argument is text that can be handed to the kernel.
func (d *decoder) argument(f field) (string, bool) {
	s, ok := d.text(f)
	if strings.Contains(s, "\x00") {
		d.failf(f.value, "only stdin and matchers can hold one", "%s holds a NUL character", f.label())
		return "", false
	}
	return s, ok
}

// word is an argument that is neither empty nor null. A ~ is the home folder.
func (d *decoder) word(f field) (string, bool) {
	s, ok := d.argument(f)
	if ok && (strings.TrimSpace(s) == "" || isNull(f.value) && s != "~") {
		d.failf(f.value, "give it a value, or remove it", "%s is empty", f.label())
		return "", false
	}
	return s, ok
}

func (d *decoder) oneOf(f field, values []string) string {
	s, ok := d.text(f)
	if ok && !slices.Contains(values, s) {
		d.failf(f.value, choose(s, values), "%s cannot be %s", f.label(), quote(s))
	}
	return s
}

func parseBool(s string) (value, ok bool) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

func (d *decoder) boolean(f field) bool {
	value, ok := parseBool(f.value.Value)
	if !ok {
		d.wrongType(f, "true or false", "")
	}
	return value
}

func (d *decoder) exitCode(f field) int { return d.number(f, 0, 255) }

func (d *decoder) number(f field, least, most int) int {
	n, err := strconv.ParseUint(strings.TrimSuffix(f.value.Value, ".0"), 10, 31)
	if err == nil && least <= int(n) && int(n) <= most {
		return int(n)
	}
	if most == math.MaxInt32 {
		d.wrongType(f, fmt.Sprintf("a whole number, %d or more", least), "")
	} else {
		d.wrongType(f, fmt.Sprintf("a whole number from %d to %d", least, most), "")
	}
	return least
}

// mode is always octal, as it is to chmod.
func (d *decoder) mode(f field) uint32 {
	mode, err := strconv.ParseUint(strings.TrimPrefix(f.value.Value, "0o"), 8, 12)
	if err != nil {
		d.wrongType(f, "octal permissions", "write them as for chmod: 0644")
	}
	return uint32(mode)
}

const durationHint = "write seconds (30), or use units: 500ms, 90s, 5m, 1h30m"

func (d *decoder) duration(f field) time.Duration {
	duration, err := parseDuration(f.value.Value)
	if err != nil || duration <= 0 {
		d.wrongType(f, "a time above zero", durationHint)
	}
	return duration
}

// wait is a duration that may be zero.
func (d *decoder) wait(f field) time.Duration {
	duration, err := parseDuration(f.value.Value)
	if err != nil || duration < 0 {
		d.wrongType(f, "a time", durationHint)
	}
	return duration
}

func parseDuration(s string) (time.Duration, error) {
	if strings.Trim(s, "0123456789.") == "" {
		s += "s"
	}
	return time.ParseDuration(s)
}

// regexp returns nil after a problem.
func (d *decoder) regexp(f field) *regexp.Regexp {
	pattern, ok := d.text(f)
	if !ok {
		return nil
	}
	if re := d.regexps[pattern]; re != nil {
		return re
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		why := err.Error()
		if syntaxErr, ok := errors.AsType[*syntax.Error](err); ok {
			why = syntaxErr.Code.String() + " at " + quote(syntaxErr.Expr)
		}
		d.failf(f.value, "the syntax is RE2, which has no lookaround or backreferences", "invalid regular expression: %s", why)
		return nil
	}
	d.regexps[pattern] = re
	return re
}
