package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// patience bounds a start or a stop. It is long because tests share few cores.
const patience = 2 * time.Minute

// Process is a child that does not outlive this program.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	err    error // set before exited is closed
}

// StartProcess starts cmd and appends its output, unless already redirected, to
// the file log. The child is sent orphanSignal if this program dies first.
func StartProcess(cmd *exec.Cmd, log string, orphanSignal syscall.Signal) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stderr = out
	if cmd.Stdout == nil {
		cmd.Stdout = out
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	tieToParent(cmd.SysProcAttr, orphanSignal)

	p := &Process{cmd: cmd, log: log, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that forked it ends, so that
		// thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Running is false for a nil process, which stands for one never started.
func (p *Process) Running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Await polls until ready holds, and fails as soon as the process exits.
func (p *Process) Await(ready func() bool) error {
	deadline := time.After(patience)
	for !ready() {
		select {
		case <-p.exited:
			return p.failure(fmt.Sprintf("exited while starting (%v)", p.err))
		case <-deadline:
			return p.failure("was not ready after " + patience.String())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// ExitCode waits for the exit. It is -1 if a signal ended the process.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Signal returns os.ErrProcessDone if the process has ended.
func (p *Process) Signal(sig syscall.Signal) error {
	if !p.Running() {
		return os.ErrProcessDone
	}
	return p.cmd.Process.Signal(sig)
}

// Stop sends sig and waits for the exit. A process that has ended is left be.
func (p *Process) Stop(sig syscall.Signal) error {
	if err := p.Signal(sig); errors.Is(err, os.ErrProcessDone) {
		return nil
	} else if err != nil {
		return err
	}
	select {
	case <-p.exited:
		return nil
	case <-time.After(patience):
		_ = p.Signal(syscall.SIGKILL)
		<-p.exited
		return p.failure("was killed, not having stopped after " + patience.String())
	}
}

// failure quotes the end of the log, since Close removes the file.
func (p *Process) failure(what string) error {
	const tail = 4096
	text, _ := os.ReadFile(p.log)
	return fmt.Errorf("%s %s; its log ends:\n%s", p.cmd.Path, what, text[max(0, len(text)-tail):])
}
