package output

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestSpoolGivesBackWhatItTookAndLeavesNoFile(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for _, size := range []int{0, 3, memoryLimit, memoryLimit + 1, 5 * memoryLimit} {
		dir, want := t.TempDir(), make([]byte, size)
		_, _ = random.Read(want)
		s := NewSpool(dir)
		for rest := want; len(rest) > 0; {
			n, err := s.Write(rest[:min(len(rest), 1+int(random.Uint64()%9000))])
			if err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		whole, err1 := Bytes(s)
		streamed, err2 := io.ReadAll(Open(s))
		if err1 != nil || err2 != nil || !bytes.Equal(whole, want) || !bytes.Equal(streamed, want) {
			t.Errorf("%d bytes came back changed: %v, %v", size, err1, err2)
		}
		if names, _ := os.ReadDir(dir); len(names) > 0 {
			t.Errorf("%d bytes left %v", size, names)
		}
		s.Close()
		if _, err := Bytes(s); size > 0 && !errors.Is(err, fs.ErrClosed) {
			t.Errorf("reading a closed spool: %v", err)
		}
	}
}

func TestSpoolFailuresStick(t *testing.T) {
	check := func(t *testing.T, s *Spool, cause error) {
		defer s.Close()
		_, err := s.Write(make([]byte, 2*memoryLimit))
		if _, typed := errors.AsType[*SpoolError](err); !typed || !errors.Is(err, cause) {
			t.Fatalf("got %v, want %v", err, cause)
		}
		if _, err := s.Write(nil); !errors.Is(err, cause) || !errors.Is(s.Err(), cause) {
			t.Errorf("the failure was forgotten: %v", err)
		}
	}
	t.Run("limit", func(t *testing.T) {
		s := &Spool{dir: t.TempDir(), limit: 5}
		if _, err := s.Write([]byte("12345")); err != nil {
			t.Fatal(err)
		}
		check(t, s, ErrLimit)
	})
	t.Run("no folder", func(t *testing.T) { check(t, NewSpool(filepath.Join(t.TempDir(), "gone")), fs.ErrNotExist) })
	t.Run("file refuses", func(t *testing.T) {
		readOnly, err := os.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		check(t, &Spool{file: readOnly, limit: Limit}, syscall.EBADF)
	})
}

func TestShrunkenContentIsAnError(t *testing.T) {
	if _, err := Bytes(io.NewSectionReader(strings.NewReader("abc"), 0, 9)); !errors.Is(err, ErrShrank) {
		t.Errorf("got %v", err)
	}
}
