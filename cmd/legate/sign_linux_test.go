package main_test

import "testing"

func TestSignAsksForAPassphraseAtATerminal(t *testing.T) {
	need(t, "ssh-keygen")
	d := newDesk(t)
	d.exits(0, d.command("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", "open sesame", "-f", "key"))
	d.write("signers", "ci "+d.read("key.pub"))
	d.legate(0, "run")
	wrong := d.command("sh", "-c", `"$0" sign legate-report --key key; test $? = 3`, legateBinary(t))
	d.has(d.onTerminal(80, "open barley\n", wrong), "does not open the key")
	right := d.command(legateBinary(t), "sign", "legate-report", "--key", "key")
	d.has(d.onTerminal(80, "open sesame\n", right), "Passphrase for key: ", "signed with")
	d.legate(0, "verify", "legate-report", "--signers", "signers")
}
