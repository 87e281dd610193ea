package fsys

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"

	"golang.org/x/sys/unix"
)

// A Sum is a SHA-256 digest.
type Sum = [sha256.Size]byte

// Hash returns the digest of an open file up to size, the bound that stops it chasing a writer.
func Hash(ctx context.Context, fd int, size int64, buf []byte) (sum Sum, err error) {
	hash := sha256.New()
	for offset := int64(0); offset < size; {
		n, err := unix.Pread(fd, buf[:min(int64(len(buf)), size-offset)], offset)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return sum, err
		} else if n == 0 {
			break
		}
		hash.Write(buf[:n])
		offset += int64(n)
	}
	hash.Sum(sum[:0])
	return sum, nil
}
