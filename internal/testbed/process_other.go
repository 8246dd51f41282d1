//go:build !linux

package testbed

import "syscall"

// tieToParent has no parent-death signal to use here. The child stays in the
// parent's process group, so that Ctrl-C at least ends both.
func tieToParent(*syscall.SysProcAttr, syscall.Signal) {}
