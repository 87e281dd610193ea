// Package signature makes and checks the SSH signatures of reports, in the
// format of `ssh-keygen -Y sign`.
//
// [Sign] makes one with a key file, and [Signers.Check] holds one against an
// allowed_signers file. A signature says who vouched for some bytes. It carries
// no time, and does not show that the run which they describe took place.
package signature

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/legate-ci/legate/watch/files"
)

const (
	// namespace keeps a signature that was made for another purpose, such as a commit, from counting.
	namespace = "legate"
	// maxSize bounds a key, a signature and a list of signers.
	maxSize = 16 << 20
)

// Path is where the signature of a file lies.
func Path(file string) string { return filepath.Clean(file) + ".sig" }

// Sign signs data, the bytes of file, with the key that keyFile holds or names,
// and writes the signature at [Path]. It returns the key's fingerprint.
// passphrase is asked for that of an encrypted key, and is nil if nobody can be asked.
func Sign(file string, data []byte, keyFile string, passphrase func() ([]byte, error)) (fingerprint string, err error) {
	if err := checkReplaceable(Path(file)); err != nil {
		return "", err
	}
	k, err := openKey(keyFile, passphrase)
	if err != nil {
		return "", err
	}
	defer k.close()
	sig, err := sshsig.Sign(bytes.NewReader(data), k.signer, sshsig.HashSHA512, namespace)
	if err != nil {
		return "", fmt.Errorf("cannot sign with the key %s: %w", keyFile, err)
	}
	sig.PublicKey = k.public // a certificate goes in place of its key, and is not among the signed bytes
	err = files.WriteDurably(Path(file), 0o644, func(w io.Writer) error {
		_, err := w.Write(sshsig.Armor(sig))
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot write the signature %s: %w", Path(file), err)
	}
	return fingerprintOf(k.public), nil
}

// checkReplaceable fails unless path is absent, or a regular file that holds an SSH signature.
func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if _, err := readSignature(path); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not an SSH signature, so it is left alone\n  hint: move it, and sign again", path)
	}
	return nil
}

// signedBy returns the key whose signature of data lies beside file. It says nothing of whose key that is.
func signedBy(file string, data []byte) (ssh.PublicKey, error) {
	path := Path(file)
	sig, err := readSignature(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s has no signature: there is no %s\n  hint: `legate sign` writes it; keep the two files together", file, path)
	case err != nil:
		return nil, fmt.Errorf("cannot read the signature %s: %w", path, err)
	case sig.Namespace != namespace:
		return nil, fmt.Errorf("%s was made for the namespace %q, not %q\n  hint: sign with `legate sign`, or give ssh-keygen -n %[3]s", path, sig.Namespace, namespace)
	case sig.Signature.Format == ssh.KeyAlgoRSA: // the library bars this for plain keys only
		return nil, fmt.Errorf("%s uses RSA with SHA-1, which the format forbids", path)
	}
	if err := sshsig.Verify(bytes.NewReader(data), sig, sig.PublicKey, sig.HashAlgorithm, namespace); err != nil {
		return nil, fmt.Errorf("%s is not a signature of %s as it is now (%w)\n  hint: one of them has changed since; converting line ends is enough", path, file, err)
	}
	return sig.PublicKey, nil
}

func readSignature(path string) (*sshsig.Signature, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a FIFO must not hang it
		return nil, errors.New("it is not a regular file")
	}
	armored, err := readText(path)
	if err != nil {
		return nil, err
	}
	sig, err := sshsig.Unarmor(armored)
	if err != nil {
		return nil, fmt.Errorf("it is damaged, or is not an SSH signature (%w)", err)
	}
	return sig, nil
}

// readText reads a small file, or a pipe, without the byte order mark that some editors add.
func readText(path string) ([]byte, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the path
	}
	defer in.Close()
	text, err := io.ReadAll(io.LimitReader(in, maxSize+1))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("it is larger than %d MiB, which is the limit", maxSize>>20)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// plainKey is key, or the key that it certifies.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

// fingerprintOf names a key as `ssh-keygen -l` does.
func fingerprintOf(key ssh.PublicKey) string { return ssh.FingerprintSHA256(plainKey(key)) }

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
