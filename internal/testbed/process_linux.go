package testbed

import "syscall"

// tieToParent also gives the child its own process group, so that Ctrl-C reaches
// only the parent, which can then stop things in order.
func tieToParent(attr *syscall.SysProcAttr, orphanSignal syscall.Signal) {
	attr.Pdeathsig = orphanSignal
	attr.Setpgid = true
}
