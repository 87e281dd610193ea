//go:build !linux

package main_test

import "errors"

var tools = map[string]func(args []string) error{}

func probeFence(string) (inKernel bool, err error) {
	return false, errors.New("only Linux has it")
}

func probeCgroup(string) error { return errors.New("only Linux has them") }
