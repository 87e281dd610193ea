package treelock

import (
	"errors"
	"os"
)

// On macOS a read lock would hinder a program that calls flock on the same folder.

func lock(*os.File, int64) error                  { return errors.ErrUnsupported }
func locked(*os.File, int64, int64) (bool, error) { return false, errors.ErrUnsupported }
func unlock(*os.File)                             {}
