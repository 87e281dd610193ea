package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each file of signers must get the answer that ssh-keygen gives it, and a refusal must name its cause.
func TestSignersAreReadAsSSHKeygenReadsThem(t *testing.T) {
	need(t, "ssh-keygen")
	d := newDesk(t)
	keygen := func(words string) { d.exits(0, d.command("ssh-keygen", strings.Fields(words)...)) }
	var keys []string
	for _, name := range []string{"KEY", "CA", "OTHER"} {
		d.exits(0, d.command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name))
		keys = append(keys, name, strings.TrimSpace(d.read(name+".pub")))
	}
	d.legate(0, "run")
	for _, c := range []struct{ certificate, signers, refusal string }{
		{"", "ci KEY", ""},
		{"", "# who may sign\r\n\r\n  \tother OTHER\r\nci\tKEY\r\n", ""},
		{"", `"a b,ci" KEY`, ""},
		{"", "other nonsense\nci KEY", ""},
		{"", `ci NameSpaces="git,leg?t*" KEY`, ""},
		{"", `ci valid-after="20200101",valid-before="209901011200Z" KEY`, ""},
		{"", "ci valid-before=\"20200101\" KEY\nci KEY", ""},
		{"", "", "does not allow"},
		{"", "# ci KEY", "does not allow"},
		{"", "ci OTHER", "does not allow"},
		{"", "KEY", "signers:1: this line allows nobody"},
		{"", "!ci KEY", "no name matches"},
		{"", `ci namespaces="git" KEY`, "only for the namespaces"},
		{"", `ci namespaces="" KEY`, "only for the namespaces"},
		{"", `ci namespaces="*,!legate" KEY`, "only for the namespaces"},
		{"", `ci namespaces="l.gate" KEY`, "only for the namespaces"},
		{"", `ci namespaces=legate KEY`, "double quotes"},
		{"", `ci namespaces="git",namespaces="legate" KEY`, "twice"},
		{"", "\n" + `ci valid-before="20200101000000Z" KEY`, "signers:2: the key expired at 2020-01-01T00:00:00Z"},
		{"", `ci valid-after="20990101" KEY`, "not valid until"},
		{"", `ci valid-before="2099-01-01" KEY`, "is not a time"},
		{"", `ci valid-until="20200101" KEY`, "no option"},
		{"", "ci cert-authority KEY", "does not allow"},
		{"-n x,ci", "c* cert-authority CA", ""},
		{"-n ci -O force-command=true", "ci cert-authority CA", ""},
		{"-n ci", "ci CA", "does not allow"},
		{"-n ci", "ci KEY", "does not allow"},
		{"-n ci", "ci cert-authority OTHER", "does not allow"},
		{"-n ci", "*,!ci cert-authority CA", "trusted only for"},
		{"-n ci", `ci cert-authority,valid-before="20200101" CA`, "expired"},
		{"-n ci -V 20200101:20200102", "ci cert-authority CA", "expired"},
		{"-n ci -h", "ci cert-authority CA", "a host's"},
		{"-z 1", "* cert-authority CA", "the certificate names []"},
	} {
		key := "KEY"
		if c.certificate != "" {
			keygen("-q -s CA -I id " + c.certificate + " KEY.pub")
			key = "KEY-cert.pub"
		}
		d.must(os.RemoveAll(filepath.Join(d.dir, "legate-report/report.yaml.sig")))
		keygen("-Y sign -n legate -f " + key + " legate-report/report.yaml")
		d.write("signers", strings.NewReplacer(keys...).Replace(c.signers))

		theirs := d.command("ssh-keygen", strings.Fields("-Y verify -f signers -I ci -n legate -s legate-report/report.yaml.sig")...)
		theirs.Stdin = strings.NewReader(d.read("legate-report/report.yaml"))
		if said, err := theirs.CombinedOutput(); (err == nil) != (c.refusal == "") {
			t.Errorf("%q: ssh-keygen disagrees with the table: %s", c, said)
		}
		ours, code := d.command(legateBinary(t), "verify", "legate-report", "--signers", "signers"), 0
		if c.refusal != "" {
			code = 2
		}
		if said, _ := ours.CombinedOutput(); ours.ProcessState.ExitCode() != code || !strings.Contains(string(said), c.refusal) {
			t.Errorf("%q: %v: %s", c, ours.ProcessState, said)
		}
	}
}
