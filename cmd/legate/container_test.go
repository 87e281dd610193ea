//go:build container && linux

package main_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	docker "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// TestContainer runs every script that uses the seccomp fence in a real container, with
// Docker's default profile and capabilities. CONTAINER_RUN narrows the scripts, as -run does.
func TestContainer(t *testing.T) {
	need(t, "runc")
	if os.Getuid() != 0 {
		t.Skip("needs root")
	}
	if out, err := inContainer(t, "/bin/true"); err != nil {
		t.Skipf("this machine cannot run a container: %v\n%s", err, out)
	}
	out, err := inContainer(t, "legate", "doctor")
	if text := strings.Join(strings.Fields(out), " "); err != nil || !strings.Contains(text, "shadow does not work") || !strings.Contains(text, "seccomp works") {
		t.Fatalf("the container is not like Docker's: %v\n%s", err, out)
	}
	out, err = inContainer(t, staged("test"), "-test.v", "-test.run=^TestScripts$/"+os.Getenv("CONTAINER_RUN"))
	var passed, skipped int
	for line := range strings.Lines(out) {
		if words := strings.Fields(line); len(words) > 2 && words[0] == "---" && strings.HasSuffix(words[2], "/seccomp") && words[1] == "PASS:" {
			passed++
		} else if strings.Contains(line, ": needs ") {
			skipped++
		}
	}
	if err != nil || passed == 0 {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%d cases passed, most of them as two users; %d runs were skipped for what a container lacks", passed, skipped)
}

// inContainer runs a command on the host's programs, which it sees read-only. It has an empty
// /tmp, and no network but its own loopback.
func inContainer(t *testing.T, argv ...string) (string, error) {
	bundle := t.TempDir()
	root := filepath.Join(bundle, "root")
	var capabilities []string
	for name := range strings.FieldsSeq("CHOWN DAC_OVERRIDE FSETID FOWNER MKNOD NET_RAW SETGID SETUID SETFCAP SETPCAP NET_BIND_SERVICE SYS_CHROOT KILL AUDIT_WRITE") {
		capabilities = append(capabilities, "CAP_"+name)
	}
	path := staged("bin") + ":/usr/bin:/bin:/usr/sbin:/sbin"
	spec := &specs.Spec{
		Version: specs.Version,
		Root:    &specs.Root{Path: root},
		Process: &specs.Process{
			// The shell stays as the first process, to collect orphans.
			Args: append([]string{"/bin/sh", "-c", `"$@"; exit`, "sh"}, argv...), Cwd: staged("cmd/legate"),
			Env:          []string{"PATH=" + path, "HOME=/tmp", "LEGATE_TEST_PATH=" + path, "LEGATE_TEST_FENCE=seccomp", stageVariable + "=" + staged("")},
			Capabilities: &specs.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
		},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc", Options: []string{"nosuid", "noexec", "nodev"}},
			{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755"}},
			{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666"}},
			{Destination: "/dev/shm", Type: "tmpfs", Source: "shm", Options: []string{"nosuid", "noexec", "nodev", "mode=1777"}},
			{Destination: "/tmp", Type: "tmpfs", Source: "tmpfs", Options: []string{"mode=1777"}},
		},
		Linux: &specs.Linux{
			Namespaces:    []specs.LinuxNamespace{{Type: "pid"}, {Type: "network"}, {Type: "ipc"}, {Type: "uts"}, {Type: "mount"}},
			MaskedPaths:   []string{"/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/timer_list", "/proc/scsi"},
			ReadonlyPaths: []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
		},
	}
	for _, dir := range []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", staged("")} {
		if _, err := os.Stat(dir); err == nil {
			spec.Mounts = append(spec.Mounts, specs.Mount{Destination: dir, Type: "bind", Source: dir, Options: []string{"bind", "ro"}})
		}
	}
	var err error
	if spec.Linux.Seccomp, err = docker.GetDefaultProfile(spec); err != nil {
		t.Fatal(err)
	}
	config, err := json.Marshal(spec)
	if err := errors.Join(err, os.Mkdir(root, 0o755), os.WriteFile(bundle+"/config.json", config, 0o600)); err != nil {
		t.Fatal(err)
	}
	run := exec.Command("/bin/sh", "-c", `exec runc "$@"`, "sh", "--root", bundle+"/state", "run", "--bundle", bundle, fmt.Sprint("legate-test-", os.Getpid()))
	run.Env = []string{"PATH=" + os.Getenv("LEGATE_TEST_PATH")}
	out, err := run.CombinedOutput()
	return string(out), err
}
