package files

import (
	"bytes"
	"errors"
	"hash"
	"os"

	"golang.org/x/sys/unix"
)

// BufferSize suits the buffer that [CopyData] takes.
const BufferSize = 128 << 10

// An extent is a range of a file that is all data, or all hole.
type extent struct {
	start, end int64
	hole       bool
}

// extents cuts the first size bytes of an open file into extents. Where the file
// system cannot tell its holes, all is data.
func extents(fd int, size int64) (all []extent) {
	for at := int64(0); at < size; at = all[len(all)-1].end {
		data, err := unix.Seek(fd, at, unix.SEEK_DATA)
		switch {
		case errors.Is(err, unix.ENXIO): // no data follows
			all = append(all, extent{at, size, true})
		case err == nil && data > at:
			all = append(all, extent{at, min(data, size), true})
		default:
			end, err := unix.Seek(fd, at, unix.SEEK_HOLE)
			if err != nil || end <= at {
				end = size
			}
			all = append(all, extent{at, min(end, size), false})
		}
	}
	return all
}

// hidesHoles reports whether a file takes less room than its size although no
// hole can be found in it, as on NFS before version 4.2.
func hidesHoles(fd int, all []extent) bool {
	var st unix.Stat_t
	return len(all) == 1 && !all[0].hole && all[0].end > BufferSize && unix.Fstat(fd, &st) == nil && st.Blocks*512 < st.Size
}

// CopyData makes dst hold the first size bytes of the open file src, with the
// same holes. If dst has content, it is overwritten in place, and the room that
// it no longer needs is freed before any is taken. All the bytes, holes as
// zeros, also go to digest, unless that is nil.
func CopyData(dst *os.File, src int, size int64, buf []byte, digest hash.Hash) error {
	all := extents(src, size)
	skipZeros := hidesHoles(src, all)
	if err := makeHoles(dst, all, size, skipZeros); err != nil {
		return err
	}
	for _, e := range all {
		for at := e.start; at < e.end && (!e.hole || digest != nil); {
			piece := buf[:min(int64(len(buf)), e.end-at)]
			if e.hole {
				clear(piece)
			} else if err := copyPiece(dst, src, piece, at, skipZeros); err != nil {
				return err
			}
			if digest != nil {
				digest.Write(piece)
			}
			at += int64(len(piece))
		}
	}
	return nil
}

// makeHoles gives dst its size, and empties it where the holes will be. If it
// is not known where that is, it empties all of it.
func makeHoles(dst *os.File, all []extent, size int64, anywhere bool) error {
	old, err := Fstat(int(dst.Fd()))
	if err != nil {
		return err
	}
	for _, e := range all {
		if e.start < old.Size && (anywhere || e.hole && punchHole(dst, e) != nil) {
			// Every file system can cut a file short, which empties the rest of it.
			if err := dst.Truncate(e.start); err != nil {
				return err
			}
			break
		}
	}
	return dst.Truncate(size)
}

// copyPiece reads piece from src and writes it to dst, both at one offset.
// What lies past the end of src, which has then shrunk, reads as zeros.
func copyPiece(dst *os.File, src int, piece []byte, at int64, skipZeros bool) error {
	for rest := piece; len(rest) > 0; {
		var n int
		if err := Uninterrupted(func() (err error) {
			n, err = unix.Pread(src, rest, at+int64(len(piece)-len(rest)))
			return err
		}); err != nil {
			return err
		}
		rest = rest[n:]
		if n == 0 {
			clear(rest)
			break
		}
	}
	if skipZeros && bytes.Count(piece, []byte{0}) == len(piece) {
		return nil
	}
	_, err := dst.WriteAt(piece, at)
	return err
}
