package signature

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// agentPatience is long enough for a person to confirm the use of a key, or to touch one.
const agentPatience = 2 * time.Minute

// A key is something that can sign.
type key struct {
	signer ssh.Signer
	public ssh.PublicKey // the signer's, or a certificate of it
	agent  net.Conn      // nil for a key from a file
}

func (k *key) close() {
	if k.agent != nil {
		_ = k.agent.Close() // its answer has been read
	}
}

// openKey opens a private key, or finds a public one or a certificate in the agent.
func openKey(path string, passphrase func() ([]byte, error)) (*key, error) {
	text, err := readText(path)
	// No message may repeat a key. CI systems often hold one in base64, which is longer than any file's name.
	if err != nil && (strings.Contains(path, "PRIVATE KEY-----") || len(path) > 255) {
		return nil, errors.New("--key was given a key itself, and takes the name of a file\n  hint: for a key in a variable, use --key <(printenv NAME)")
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the key %s: %w", path, err)
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
		k, err := fromAgent(public)
		if err != nil {
			return nil, fmt.Errorf("%s is a public key, and %w\n  hint: load its private key with ssh-add, or give that to --key", path, err)
		}
		return k, nil
	}
	signer, err := ssh.ParsePrivateKey(text)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		return unlock(path, text, locked.PublicKey, passphrase)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not an SSH key that legate can read (%w)\n  hint: `ssh-keygen -t ed25519` makes one; for a hardware key, load it with ssh-add and give its .pub file", path, err)
	}
	return &key{signer: signer, public: signer.PublicKey()}, nil
}

// unlock opens an encrypted key. The agent comes first, so that nobody is asked twice.
// public is nil for a key in the old PEM format, which encrypts that half too.
func unlock(path string, text []byte, public ssh.PublicKey, passphrase func() ([]byte, error)) (*key, error) {
	if public != nil {
		if k, err := fromAgent(public); err == nil {
			return k, nil
		}
	}
	if passphrase == nil {
		return nil, fmt.Errorf("the key %s is encrypted, and there is no terminal at which to ask for its passphrase\n  hint: load it with ssh-add, and give its .pub file to --key", path)
	}
	secret, err := passphrase()
	if err != nil {
		return nil, fmt.Errorf("cannot read the passphrase: %w", err)
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(text, secret)
	if err != nil {
		return nil, fmt.Errorf("that passphrase does not open the key %s (%w)", path, err)
	}
	return &key{signer: signer, public: signer.PublicKey()}, nil
}

func fromAgent(public ssh.PublicKey) (*key, error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil, errors.New("there is no agent: SSH_AUTH_SOCK is not set")
	}
	conn, err := net.DialTimeout("unix", socket, agentPatience)
	if err != nil {
		return nil, fmt.Errorf("the agent cannot be reached: %w", err)
	}
	k := &key{public: public, agent: conn}
	_ = conn.SetDeadline(time.Now().Add(agentPatience)) // a broken connection fails the next call
	signers, err := agent.NewClient(conn).Signers()
	for _, signer := range signers {
		if sameKey(signer.PublicKey(), plainKey(public)) {
			k.signer = signer
			return k, nil
		}
	}
	k.close()
	if err != nil {
		return nil, fmt.Errorf("the agent does not answer: %w", err)
	}
	return nil, fmt.Errorf("the agent does not hold %s", fingerprintOf(public))
}
