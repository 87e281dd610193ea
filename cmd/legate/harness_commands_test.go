package main_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/otiai10/copy"
	"github.com/rogpeppe/go-internal/testscript"
	"gopkg.in/yaml.v3"
)

// A session is what one run of a script remembers.
type session struct {
	root   string // holds $WORK and the private folders
	stamps map[string]treeStamp
	jobs   map[string]*job
}

func newSession(root string) *session {
	return &session{root: root, stamps: map[string]treeStamp{}, jobs: map[string]*job{}}
}

type command = func(ts *testscript.TestScript, neg bool, args []string)

func (s *session) commands() map[string]command {
	return map[string]command{
		"exits": plain(2, exits), "fixture": plain(1, fixture), "replace": plain(3, replace), "listen": plain(1, listen),
		"stamp": plain(1, s.stamp), "same": negatable(1, s.same), "restored": plain(1, s.restored),
		"report": negatable(1, report), "clean": negatable(0, s.clean),
		"start": plain(2, s.start), "await": plain(0, s.await), "signal": plain(2, s.signal), "finish": plain(2, s.finish),
	}
}

// plain makes a command that needs some arguments, and cannot be negated.
func plain(least int, do func(*testscript.TestScript, []string)) command {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if neg || len(args) < least {
			ts.Fatalf("this command takes %d or more arguments, and no !", least)
		}
		do(ts, args)
	}
}

// negatable makes a command from a check, which returns why it does not hold.
func negatable(least int, check func(*testscript.TestScript, []string) error) command {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if len(args) < least {
			ts.Fatalf("this command takes %d or more arguments", least)
		}
		if err := check(ts, args); !neg {
			ts.Check(err)
		} else if err == nil {
			ts.Fatalf("it holds, and should not")
		}
	}
}

func exits(ts *testscript.TestScript, args []string) {
	checkExit(ts, ts.Exec(args[1], args[2:]...), args[0])
}

func checkExit(ts *testscript.TestScript, err error, want string) {
	got := 0
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != want {
		ts.Fatalf("exit code %d, want %s", got, want)
	}
}

func fixture(ts *testscript.TestScript, args []string) {
	ts.Check(copy.Copy(staged("fixtures/"+args[0]), ts.MkAbs(filepath.Join(args[1:]...))))
}

func replace(ts *testscript.TestScript, args []string) {
	text, newlines := ts.ReadFile(args[0]), strings.NewReplacer(`\n`, "\n")
	old, with := newlines.Replace(args[1]), newlines.Replace(args[2])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not hold %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, with)), 0o644))
}

func listen(ts *testscript.TestScript, args []string) {
	network, address := "tcp", "127.0.0.1:0"
	if len(args) > 1 {
		network, address = "unix", ts.MkAbs(args[1])
	}
	listener, err := net.Listen(network, address)
	ts.Check(err)
	ts.Defer(func() { listener.Close() })
	ts.Setenv(args[0], strings.TrimPrefix(listener.Addr().String(), "127.0.0.1:"))
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			fmt.Fprintln(conn, "pong")
			conn.Close()
		}
	}()
}

func report(ts *testscript.TestScript, args []string) error {
	file := "legate-report/report.yaml"
	if args[0] == "-f" && len(args) > 2 {
		file, args = args[1], args[2:]
	}
	var document yaml.Node
	ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(file)), &document))
	if len(document.Content) == 0 {
		ts.Fatalf("%s is empty", file)
	}
	node := lookUp(document.Content[0], strings.Split(args[0], "."))
	if node == nil {
		return fmt.Errorf("%s has no %s", file, args[0])
	}
	got, holds := flow(node), true
	switch {
	case len(args) == 1:
	case len(args) == 2:
		holds = got == args[1]
	case len(args) == 3 && args[1] == "->":
		ts.Setenv(args[2], got)
	case len(args) == 3 && args[1] == "~":
		pattern, err := regexp.Compile(args[2])
		ts.Check(err)
		holds = pattern.MatchString(got)
	default:
		ts.Fatalf("usage: report [-f FILE] KEY [VALUE | ~ REGEXP | -> NAME]")
	}
	if !holds {
		return fmt.Errorf("%s is %q, want %q", args[0], got, strings.Join(args[1:], " "))
	}
	return nil
}

// lookUp follows keys from node, and returns nil where they lead nowhere.
func lookUp(node *yaml.Node, keys []string) *yaml.Node {
	if len(keys) == 0 {
		return node
	}
	switch key, rest := keys[0], keys[1:]; {
	case node.Kind == yaml.MappingNode:
		for i := 0; i < len(node.Content); i += 2 {
			if node.Content[i].Value == key {
				return lookUp(node.Content[i+1], rest)
			}
		}
	case node.Kind != yaml.SequenceNode:
	case key == "#":
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(len(node.Content))}
	case key == "*":
		all := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range node.Content {
			if found := lookUp(item, rest); found != nil {
				all.Content = append(all.Content, found)
			}
		}
		return all
	default:
		if i, err := strconv.Atoi(key); err == nil && 0 <= i && i < len(node.Content) {
			return lookUp(node.Content[i], rest)
		}
	}
	return nil
}

// flow writes a value on one line, and quotes nothing.
func flow(node *yaml.Node) string {
	var parts []string
	for i, item := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			parts[len(parts)-1] += ": " + flow(item)
		} else {
			parts = append(parts, flow(item))
		}
	}
	switch node.Kind {
	case yaml.SequenceNode:
		return "[" + strings.Join(parts, ", ") + "]"
	case yaml.MappingNode:
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return node.Value
}
