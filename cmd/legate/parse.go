package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
)

func wrongCall(hint, format string, args ...any) error {
	return fmt.Errorf("%s\n  hint: %s", fmt.Sprintf(format, args...), hint)
}

// parse fills the call in from its words, and returns the first mistake. It
// reads on past mistakes, so that -f and --report-dir count wherever they stand.
func (c *call) parse() error {
	options := append(slices.Clip(c.command.options), helpOption)
	flags := pflag.NewFlagSet(c.command.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, o := range options {
		if o.Arg == "" {
			flags.BoolP(o.Name, o.Short, false, "")
		} else {
			flags.StringP(o.Name, o.Short, "", "")
		}
	}
	mistake := c.explain(flags.ParseAll(c.words, func(*pflag.Flag, string) error { return nil }))
	flags.ParseErrorsAllowlist.UnknownFlags = true
	words := c.words
	if mistake != nil { // the letters of a mistyped -show-diff are not -h and -f
		words = slices.DeleteFunc(slices.Clone(words), func(word string) bool {
			return len(word) > 2 && word[0] == '-' && word[1] != '-' && flags.ShorthandLookup(word[1:2]) == nil
		})
	}
	_ = flags.ParseAll(words, func(flag *pflag.Flag, value string) error { // the strict pass had its error
		o := options[slices.IndexFunc(options, func(o option) bool { return o.Name == flag.Name })]
		mistake = cmp.Or(mistake, c.set(o, value))
		return nil
	})
	c.operands = flags.Args()
	if flags.ArgsLenAtDash() >= 0 {
		c.trailing = len(c.operands) - flags.ArgsLenAtDash()
	}
	if len(c.files) > 0 {
		c.file = c.files[0]
	}
	if c.quiet && c.verbose {
		mistake = cmp.Or(mistake, wrongCall("give one of them", "--quiet and --verbose contradict each other"))
	}
	if mistake != nil || c.help {
		return mistake
	}
	return cmp.Or(c.checkManifests(), c.checkOperands())
}

// set checks one flag's value and stores it. An unset variable in a CI script
// leaves a value empty, or lets the flag swallow the next one; neither may
// quietly switch a check off.
func (c *call) set(o option, value string) error {
	const unsetVariable = "if a variable was meant to give it, that variable is not set"
	name, choices := "--"+o.Name, o.Value.Choices
	nextFlag, _, _ := strings.Cut(value, "=")
	switch {
	case o.barred != "":
		return wrongCall(o.barred, "%s does not take %s", c.command.Name, name)
	case o.Arg != "" && strings.TrimSpace(value) == "":
		return wrongCall(unsetVariable, "%s was given an empty %s", name, o.Arg)
	case o.Arg != "" && slices.Contains(c.spellings(), nextFlag) && !slices.Contains(c.words, name+"="+value):
		return wrongCall(unsetVariable, "%s needs %s, but is followed by %s", name, o.Arg, nextFlag)
	case o.Short != "" && slices.Contains(c.words, "-"+o.Short+value) && slices.Contains(c.spellings(), "--"+o.Short+nextFlag):
		return wrongCall("did you mean --"+o.Short+nextFlag+"?", "there is no flag -%s%s", o.Short, nextFlag)
	case len(choices) > 0 && !slices.Contains(choices, value):
		return notAChoice(name, value, choices)
	}
	if err := store(o.field(c), value); err != nil {
		return wrongCall(err.Error(), "%s cannot be %q", name, value)
	}
	return nil
}

func notAChoice(what, value string, choices []string) error {
	hint := "choose from " + strings.Join(choices, ", ")
	if near := usage.Closest(value, choices); near != "" {
		hint = "did you mean " + near + "?"
	}
	return wrongCall(hint, "%s cannot be %q", what, value)
}

// explain puts one of pflag's errors into words that lead somewhere.
func (c *call) explain(err error) error {
	var unknown *pflag.NotExistError
	var bare *pflag.ValueRequiredError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &bare):
		return wrongCall(c.seeHelp(), "--%s needs a value", bare.GetFlag().Name)
	case !errors.As(err, &unknown):
		return wrongCall(c.seeHelp(), "%v", err)
	}
	typed := "--" + unknown.GetSpecifiedName()
	if short := unknown.GetSpecifiedShortnames(); short != "" {
		typed, _, _ = strings.Cut("-"+short, "=")
	}
	var names []string
	for _, f := range c.command.described().Flags {
		names = append(names, f.Name)
	}
	hint := c.seeHelp()
	if near := usage.Closest(strings.TrimLeft(typed, "-"), names); near != "" {
		hint = "did you mean --" + near + "?"
	} else if c.command.afterDashes != "" {
		hint = c.command.afterDashes
	} else if typed == "--dry-run" && c.command.abort != nil {
		hint = "`legate plan` shows what a run would do"
	}
	return wrongCall(hint, "%s has no flag %s", c.command.Name, typed)
}

func (c *call) checkOperands() error {
	cmd, hint := c.command, c.seeHelp()
	switch choices := cmd.Operand.Choices; {
	case len(c.operands) < cmd.least:
		return wrongCall(hint, "%s needs %s", cmd.Name, strings.Fields(cmd.Args)[0])
	case len(c.operands) > cmd.most:
		if cmd.most == 0 && slices.Contains(c.spellings(), "--file") {
			hint = "a manifest is named with -f; " + hint
		}
		return wrongCall(hint, "%s did not expect the argument %q", cmd.Name, c.operands[cmd.most])
	case len(c.operands) > 0 && len(choices) > 0 && !slices.Contains(choices, c.operands[0]):
		return notAChoice(cmd.Args, c.operands[0], choices)
	case slices.Contains(c.operands[:len(c.operands)-c.trailing], ""):
		return wrongCall(hint, "%s was given an empty %s", cmd.Name, strings.Trim(strings.Fields(cmd.Args)[0], "[.]"))
	}
	return nil
}

func (c *call) spellings() (all []string) {
	for _, o := range c.command.options {
		all = append(all, o.Spellings()...)
	}
	return all
}

func (c *call) seeHelp() string { return "see `legate help " + c.command.Name + "`" }
