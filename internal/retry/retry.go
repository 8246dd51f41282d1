// Package retry holds the one back-off policy of the daemon.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
	// An attempt that lasted this long had recovered, so pauses start short again.
	healthyRun = 10 * time.Second
)

// Do calls attempt until it succeeds, returns a Stop error, or ctx ends.
// failed hears of every error that is followed by another attempt.
func Do(ctx context.Context, failed func(error), attempt func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = firstPause, longestPause
	_, err := backoff.Retry(ctx,
		func() (struct{}, error) {
			began := time.Now()
			err := attempt()
			if time.Since(began) > healthyRun {
				pauses.Reset()
			}
			return struct{}{}, err
		},
		backoff.WithBackOff(pauses),
		backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { failed(err) }))
	return err
}

// Stop marks an error that no further attempt can cure.
func Stop(err error) error { return backoff.Permanent(err) }

// Pause waits for d, or returns the error of a context that ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
