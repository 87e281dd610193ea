package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

const defaultReportDir = "legate-report"

// An option is a flag and the field of a call that it sets.
type option struct {
	usage.Flag
	// field returns a *string, *[]string, *bool, **bool, *int or **reports.Shard.
	field func(*call) any
	// barred, if set, is why this command does not take the flag.
	barred string
}

var (
	anyFile   = usage.Value{Files: true}
	anyFolder = usage.Value{Folders: true}

	helpOption = option{
		Flag:  usage.Flag{Name: "help", Short: "h", Help: "show this help"},
		field: func(c *call) any { return &c.help },
	}
	fileOption = option{
		Flag:  usage.Flag{Name: "file", Short: "f", Arg: "PATH", Value: anyFile, Help: "the manifest, or its folder (default: legate.yaml, .yml or .json)"},
		field: func(c *call) any { return &c.files },
	}
	subjectOption = option{
		Flag:  usage.Flag{Name: "subject", Arg: "PATH", Value: anyFile, Help: "take this file as the subject; its root moves with it"},
		field: func(c *call) any { return &c.opts.Subject },
	}
	trustOption = option{
		Flag:  usage.Flag{Name: "no-trust-check", Help: "admit a subject that anyone may write"},
		field: func(c *call) any { return &c.opts.NoTrustCheck },
	}
	reportDirOption = option{
		Flag:  usage.Flag{Name: "report-dir", Arg: "DIR", Value: anyFolder, Help: "the report folder (default: " + defaultReportDir + ")"},
		field: func(c *call) any { return &c.opts.ReportDir },
	}
	showDiffOption = option{
		Flag:  usage.Flag{Name: "show-diff", Help: "print each changed file's diff and each stub's arguments on standard error"},
		field: func(c *call) any { return &c.showDiff },
	}
	quietOption = option{
		Flag:  usage.Flag{Name: "quiet", Short: "q", Help: "show only what went wrong, and the verdict"},
		field: func(c *call) any { return &c.quiet },
	}
	verboseOption = option{
		Flag:  usage.Flag{Name: "verbose", Short: "v", Help: "also show argv, writes, rewrites and protected paths"},
		field: func(c *call) any { return &c.verbose },
	}
)

// wholeRunOptions are the flags with which a run can still be complete.
func wholeRunOptions() []option {
	return []option{fileOption, subjectOption, reportDirOption, {
		Flag: usage.Flag{
			Name: "fence", Arg: "NAME", Help: "use this fence, whatever the manifest says",
			Value: usage.Value{Choices: append([]string{"auto"}, legs.FenceNames()...)},
		},
		field: func(c *call) any { return &c.opts.Fence },
	}, {
		Flag:  usage.Flag{Name: "approved", Arg: "FINGERPRINT", Help: "refuse a subject that has any other fingerprint"},
		field: func(c *call) any { return &c.opts.Approved },
	}, trustOption, {
		Flag:  usage.Flag{Name: "strict", Help: "fail on any warning; --strict=false lifts the manifest's strict"},
		field: func(c *call) any { return &c.opts.Strict },
	}, {
		Flag:  usage.Flag{Name: "fail-fast", Help: "stop at the first leg that does not pass"},
		field: func(c *call) any { return &c.opts.FailFast },
	}, {
		Flag:  usage.Flag{Name: "repeat", Arg: "N", Help: "run N rounds, each in fresh sandboxes; a flaky leg fails"},
		field: func(c *call) any { return &c.opts.Repeat },
	}, {
		Flag:  usage.Flag{Name: "jobs", Short: "j", Arg: "N", Help: "run up to N isolated legs at once (default: the cores)"},
		field: func(c *call) any { return &c.opts.Jobs },
	}, {
		Flag:  usage.Flag{Name: "against", Arg: "PATH", Value: anyFile, Help: "run the same legs on this deployed subject, and show what differs"},
		field: func(c *call) any { return &c.opts.Against },
	}, {
		Flag:  usage.Flag{Name: "fail-on-diff", Help: "with --against, fail a leg that differs in any way"},
		field: func(c *call) any { return &c.opts.FailOnDiff },
	}, {
		Flag:  usage.Flag{Name: "keep", Help: "leave the sandbox on disk"},
		field: func(c *call) any { return &c.opts.Keep },
	}, showDiffOption, quietOption, verboseOption}
}

// partialRunOptions are the flags that keep a report from being complete.
func partialRunOptions() []option {
	return []option{{
		Flag:  usage.Flag{Name: "only", Arg: "GLOB", Repeats: true, Help: "select the legs whose names match"},
		field: func(c *call) any { return &c.opts.Only },
	}, {
		Flag:  usage.Flag{Name: "tag", Arg: "TAG", Repeats: true, Help: "select the legs that have this tag"},
		field: func(c *call) any { return &c.opts.Tags },
	}, {
		Flag:  usage.Flag{Name: "failed", Help: "select the legs that went wrong in the last report"},
		field: func(c *call) any { return &c.opts.Failed },
	}, {
		Flag:  usage.Flag{Name: "shard", Arg: "I/N", Help: "select part I of N, counted from 1"},
		field: func(c *call) any { return &c.opts.Shard },
	}, {
		Flag:  usage.Flag{Name: "update", Help: "rewrite golden files from what the legs produce"},
		field: func(c *call) any { return &c.opts.Update },
	}, {
		Flag:  usage.Flag{Name: "allow-unchecked", Help: "run without the expectations that the fence cannot check"},
		field: func(c *call) any { return &c.opts.AllowUnchecked },
	}}
}

func disposableOption() option {
	return option{
		Flag:  usage.Flag{Name: "disposable", Help: "this machine is a throwaway: with no layer, let legs write what is not protected"},
		field: func(c *call) any { return &c.opts.Disposable },
	}
}

func runOptions() []option {
	return append(append(wholeRunOptions(), disposableOption()), partialRunOptions()...)
}

// store parses text into a field of a call.
func store(field any, text string) error {
	switch field := field.(type) {
	case *string:
		*field = text
	case *[]string:
		*field = append(*field, text)
	case *bool:
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("it is a switch, and needs no value")
		}
		*field = on
	case **bool:
		*field = new(bool)
		return store(*field, text)
	case *int:
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 1 {
			return errors.New("give a whole number, 1 or more")
		}
		*field = int(n)
	case **reports.Shard:
		var shard reports.Shard
		index, count, _ := strings.Cut(text, "/")
		if store(&shard.Index, index) != nil || store(&shard.Count, count) != nil || shard.Index > shard.Count {
			return errors.New("give I/N with I from 1 to N, such as 2/3")
		}
		*field = &shard
	}
	return nil
}
