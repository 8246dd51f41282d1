// Package disk keeps a buffer in a local directory:
//
//	lock                      held while marks or writer is read or changed
//	writer                    the token of the one session that may add marks
//	marks                     the journal
//	frames/<stream>/<epoch>-<offset>   segments, named in hexadecimal
//
// An offset counts the bytes of a stream's records. An epoch continues at the
// offset of the last mark, in files of its own, so a fenced writer can never
// overwrite its successor's frames.
package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/berglift/berglift/buffer"
)

const (
	fileMode = 0o600
	dirMode  = 0o700
	minFree  = 256 << 20
)

// Store is a buffer.Store.
type Store struct {
	dir     string
	session atomic.Pointer[session]

	spaceMu  sync.Mutex
	measured time.Time
	cramped  bool
}

// Open creates the directory if it is missing.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = makeDir(filepath.Join(dir, "frames"))
	}
	if err != nil {
		return nil, fmt.Errorf("create the buffer's directory: %w", err)
	}
	return &Store{dir: dir}, nil
}

// Load implements buffer.Store.
func (s *Store) Load(ctx context.Context) (journal buffer.Journal, err error) {
	err = s.locked(ctx, func() error {
		journal, err = s.loadJournal()
		return err
	})
	return journal, err
}

// Fence implements buffer.Store.
func (s *Store) Fence(ctx context.Context) (buffer.Session, buffer.Journal, error) {
	if err := makeDir(s.path("frames")); err != nil {
		return nil, buffer.Journal{}, err
	}
	var journal buffer.Journal
	token := rand.Text()
	err := s.locked(ctx, func() (err error) {
		if journal, err = s.loadJournal(); err != nil {
			return err
		}
		// No session survives a power loss, so the token need not.
		return os.WriteFile(s.path("writer"), []byte(token), fileMode)
	})
	if err != nil {
		return nil, buffer.Journal{}, err
	}
	session := newSession(s, journal.Store, token)
	s.session.Store(session)
	return session, journal, nil
}

// Cramped implements buffer.Store.
func (s *Store) Cramped() bool {
	s.spaceMu.Lock()
	defer s.spaceMu.Unlock()
	if time.Since(s.measured) >= time.Second {
		var space unix.Statfs_t
		s.cramped = unix.Statfs(s.dir, &space) == nil && space.Bavail*uint64(space.Bsize) < minFree
		s.measured = time.Now()
	}
	return s.cramped
}

// Close implements buffer.Store. Only sessions keep files open.
func (s *Store) Close() error { return nil }

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

// locked excludes other processes and, as it opens the file anew, goroutines.
func (s *Store) locked(ctx context.Context, work func() error) error {
	lock := flock.New(s.path("lock"), flock.SetPermissions(fileMode))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return errors.Join(work(), lock.Close())
}

// makeDir creates a directory and its parents, durably.
func makeDir(dir string) error {
	err := os.Mkdir(dir, dirMode)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeDir(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, dirMode)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncPath(filepath.Dir(dir))
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
