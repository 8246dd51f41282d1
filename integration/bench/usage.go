package main

import (
	"errors"
	"time"

	"github.com/prometheus/procfs"

	"github.com/berglift/berglift/integration/rig"
)

// usage is what a daemon has taken since it started, and what it holds now.
type usage struct {
	cpu                                      time.Duration
	peakBytes, residentBytes, anonymousBytes int64
}

func usageOf(daemon *rig.Daemon) (usage, error) {
	process, err := procfs.NewProc(daemon.PID())
	if err != nil {
		return usage{}, err
	}
	stat, statErr := process.Stat()
	status, statusErr := process.NewStatus()
	return usage{
		cpu:       time.Duration(stat.CPUTime() * float64(time.Second)),
		peakBytes: int64(status.VmHWM), residentBytes: int64(status.VmRSS), anonymousBytes: int64(status.RssAnon),
	}, errors.Join(statErr, statusErr)
}

// watchAnonymousMemory samples the memory that is not mapped files, of which
// Linux keeps no peak, until its result is called.
func watchAnonymousMemory(daemon *rig.Daemon) (peak func() int64) {
	result := make(chan int64)
	go func() {
		for most := int64(0); ; {
			now, _ := usageOf(daemon)
			most = max(most, now.anonymousBytes)
			select {
			case result <- most:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	return func() int64 { return <-result }
}
