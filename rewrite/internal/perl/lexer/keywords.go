package lexer

// Class is how a built-in word takes its operands.
type Class uint8

const (
	Unknown  Class = iota // not built in
	Nullary               // takes none
	Unary                 // takes one, and binds more tightly than a comma
	List                  // takes everything up to the end of the expression
	Infix                 // eq, x and the like
	Loose                 // and, or, xor and the statement modifiers, which end an expression
	Declarer              // my, our, local, state
	Syntax                // any other keyword
)

// Classify returns the class of a word.
func Classify(word string) Class {
	switch word {
	case "time", "times", "wait", "wantarray", "fork", "getppid", "getlogin", "__FILE__", "__LINE__", "__PACKAGE__", "__SUB__":
		return Nullary
	case "abs", "alarm", "caller", "chdir", "chr", "chroot", "close", "closedir", "cos", "defined", "delete", "do", "each",
		"eof", "eval", "exists", "exit", "exp", "fc", "fileno", "getc", "getgrgid", "getgrnam", "gethostbyname", "getpgrp",
		"getpwnam", "getpwuid", "glob", "gmtime", "hex", "int", "keys", "lc", "lcfirst", "length", "localtime", "lock", "log",
		"lstat", "oct", "ord", "pop", "pos", "quotemeta", "rand", "readdir", "readline", "readlink", "readpipe", "ref",
		"require", "rmdir", "scalar", "shift", "sin", "sleep", "sqrt", "srand", "stat", "tell", "tied", "uc", "ucfirst",
		"umask", "undef", "untie", "values":
		return Unary
	case "binmode", "bless", "chmod", "chomp", "chop", "chown", "die", "exec", "flock", "grep", "index", "join", "kill",
		"link", "map", "mkdir", "not", "open", "opendir", "pack", "print", "printf", "push", "read", "rename", "return",
		"reverse", "rindex", "say", "seek", "select", "sort", "splice", "split", "sprintf", "substr", "symlink", "sysopen",
		"sysread", "system", "syswrite", "tie", "truncate", "unlink", "unpack", "unshift", "utime", "waitpid", "warn":
		return List
	case "eq", "ne", "lt", "gt", "le", "ge", "cmp", "x", "isa":
		return Infix
	case "and", "or", "xor", "if", "unless", "while", "until", "for", "foreach":
		return Loose
	case "my", "our", "local", "state":
		return Declarer
	case "else", "elsif", "when", "given", "use", "no", "package", "sub", "goto", "last", "next", "redo", "continue":
		return Syntax
	}
	return Unknown
}

func isQuoteWord(word string) bool {
	switch word {
	case "q", "qq", "qw", "qx", "qr", "m", "s", "tr", "y":
		return true
	}
	return false
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isBlank(c byte) bool  { return c == ' ' || '\t' <= c && c <= '\r' }

// startsName counts every byte beyond ASCII as a letter: outside strings and comments it can be nothing else.
func startsName(c byte) bool { return isLetter(c) || c == '_' || c >= 0x80 }
func inName(c byte) bool     { return startsName(c) || isDigit(c) }
