package usage

import (
	"fmt"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// Bash is the completion script for bash 3.2 or later. It does not need the bash-completion package.
func (p *Program) Bash() string {
	var values, operands, flags strings.Builder
	for _, c := range p.Commands {
		var spellings []string
		for _, f := range c.Flags {
			spellings = append(spellings, f.Spellings()...)
			if f.Arg != "" {
				patterns := mapped(f.Spellings(), func(flag string) string { return c.Name + ":" + flag })
				fmt.Fprintf(&values, "\t%s) offer=(%s) ;;\n", strings.Join(patterns, " | "), f.Value.bash())
			}
		}
		fmt.Fprintf(&flags, "\t%s:*:-*) offer=(%s) ;;\n", c.Name, Value{Choices: spellings}.bash())
		if c.Args != "" {
			fmt.Fprintf(&operands, "\t%s:*) offer=(%s) ;;\n", c.Name, c.Operand.bash())
		}
	}
	commands := Value{Choices: mapped(p.Commands, func(c Command) string { return c.Name })}
	return fmt.Sprintf(`# bash completion for %[1]s
_%[1]s() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]}
	local offer=() match
	# bash splits --flag=value into three words.
	if [[ $word == = ]]; then
		word=
	elif [[ $before == = ]]; then
		before=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	((COMP_CWORD > 1)) || command=
	case $command:$before in
	:*) offer=(%[2]s) ;;
%[3]s	*) case $command:$before:$word in
%[4]s%[5]s	esac ;;
	esac
	COMPREPLY=()
	((${#offer[@]})) || return 0
	while IFS= read -r match; do COMPREPLY+=("$match"); done < <(compgen "${offer[@]}" -- "$word")
}
complete -o filenames -F _%[1]s %[1]s
`, p.Name, commands.bash(), values.String(), flags.String(), operands.String())
}

// bash gives the arguments of compgen.
func (v Value) bash() string {
	switch {
	case v.Files:
		return "-f"
	case v.Folders:
		return "-d"
	case len(v.Choices) > 0:
		return "-W " + files.QuoteShell(strings.Join(v.Choices, " "))
	}
	return ""
}

// Zsh is the completion script for zsh. It can be evaluated, or put on fpath.
func (p *Program) Zsh() string {
	var cases strings.Builder
	for _, c := range p.Commands {
		specs := mapped(c.Flags, Flag.zsh)
		if c.Args != "" {
			position := "1"
			if strings.Contains(c.Args, "...") {
				position = "*"
			}
			specs = append(specs, files.QuoteShell(position+":"+c.Args+":"+c.Operand.zsh()))
		}
		fmt.Fprintf(&cases, "\t%s) _arguments -S \\\n\t\t%s ;;\n", c.Name, strings.Join(specs, " \\\n\t\t"))
	}
	commands := mapped(p.Commands, func(c Command) string { return files.QuoteShell(c.Name + ":" + c.Summary) })
	return fmt.Sprintf(`#compdef %[1]s
_%[1]s() {
	if ((CURRENT == 2)); then
		local -a subcommands=(
			%[2]s
		)
		_describe command subcommands
		return
	fi
	shift words
	((CURRENT--))
	case $words[1] in
%[3]s	esac
}
if [[ $funcstack[1] == _%[1]s ]]; then _%[1]s "$@"; else compdef _%[1]s %[1]s; fi
`, p.Name, strings.Join(commands, "\n\t\t\t"), cases.String())
}

// zsh gives the flag's specifications for _arguments.
func (f Flag) zsh() string {
	help := strings.NewReplacer("[", `\[`, "]", `\]`, ":", `\:`).Replace(f.Help)
	exclusions := "(" + strings.Join(f.Spellings(), " ") + ")"
	if f.Repeats {
		exclusions = "*"
	}
	return strings.Join(mapped(f.Spellings(), func(flag string) string {
		if f.Arg == "" {
			return files.QuoteShell(exclusions + flag + "[" + help + "]")
		}
		if strings.HasPrefix(flag, "--") {
			flag += "="
		}
		return files.QuoteShell(exclusions + flag + "[" + help + "]:" + f.Arg + ":" + f.Value.zsh())
	}), " ")
}

func (v Value) zsh() string {
	switch {
	case v.Files:
		return "_files"
	case v.Folders:
		return "_files -/"
	case len(v.Choices) > 0:
		return "(" + strings.Join(v.Choices, " ") + ")"
	}
	return " "
}

// Fish is the completion script for fish.
func (p *Program) Fish() string {
	var b strings.Builder
	fmt.Fprintf(&b, `# fish completion for %[1]s
function __%[1]s_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end
complete -c %[1]s -f
`, p.Name)
	for _, c := range p.Commands {
		fmt.Fprintf(&b, "complete -c %s -n __%[1]s_in -a %s -d %s\n", p.Name, c.Name, files.QuoteShell(c.Summary))
		prefix := fmt.Sprintf("complete -c %s -n '__%[1]s_in %s'", p.Name, c.Name)
		if c.Args != "" {
			b.WriteString(prefix + c.Operand.fish() + "\n")
		}
		for _, f := range c.Flags {
			line := prefix + " -l " + f.Name
			if f.Short != "" {
				line += " -s " + f.Short
			}
			if f.Arg != "" {
				line += " -r" + f.Value.fish()
			}
			b.WriteString(line + " -d " + files.QuoteShell(f.Help) + "\n")
		}
	}
	return b.String()
}

func (v Value) fish() string {
	switch {
	case v.Files:
		return " -F"
	case v.Folders:
		return " -f -a '(__fish_complete_directories)'"
	case len(v.Choices) > 0:
		return " -f -a " + files.QuoteShell(strings.Join(v.Choices, " "))
	}
	return " -f"
}
