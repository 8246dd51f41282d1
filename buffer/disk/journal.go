package disk

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"github.com/berglift/berglift/buffer"
)

// The journal is magic, the directory's format version, and records. The first
// has the store's id as its key and the base as its value, and arrives by
// rename; each later one is an entry. Every session starts with a base, so
// nothing is ever appended after a torn tail.
const (
	magic         = "berglift buffer\n"
	formatVersion = 1
)

var errDamaged = errors.New("the journal is damaged")

// loadJournal makes the store anew if its journal is missing or damaged:
// falling back to an older mark would hide that acknowledged changes are lost.
func (s *Store) loadJournal() (buffer.Journal, error) {
	data, err := os.ReadFile(s.path("marks"))
	if errors.Is(err, fs.ErrNotExist) {
		return s.renew()
	}
	if err != nil {
		return buffer.Journal{}, err
	}
	journal, err := parseJournal(data)
	if errors.Is(err, errDamaged) {
		slog.Warn("the buffer's marks are damaged; run `berglift teardown --execute`, and the tables reload at the next start", "file", s.path("marks"))
		return s.renew()
	}
	if err != nil {
		return buffer.Journal{}, fmt.Errorf("%s: %w", s.path("marks"), err)
	}
	// The last writer may have been killed between writing and syncing.
	return journal, errors.Join(syncPath(s.path("marks")), syncPath(s.dir))
}

func (s *Store) renew() (buffer.Journal, error) {
	if err := unlessMissing(os.Remove(s.path("writer"))); err != nil {
		return buffer.Journal{}, err
	}
	id := rand.Text()
	return buffer.Journal{Store: id}, s.replaceJournal(id, nil)
}

func parseJournal(data []byte) (buffer.Journal, error) {
	data, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok || len(data) == 0 {
		return buffer.Journal{}, errDamaged
	}
	if data[0] != formatVersion {
		return buffer.Journal{}, fmt.Errorf("unknown format %d: run the version of berglift that wrote it, or a later one", data[0])
	}
	id, entry, data, ok := parseRecord(data[1:])
	if !ok {
		return buffer.Journal{}, errDamaged
	}
	journal := buffer.Journal{Store: string(id)}
	for len(entry) > 0 {
		journal.Entries = append(journal.Entries, entry)
		rest := data
		if _, entry, data, ok = parseRecord(rest); !ok {
			return journal, checkTorn(rest)
		}
	}
	return journal, nil
}

// checkTorn accepts what a crash can leave. Each entry is synced before the
// next is written, so a sound record after a bad one means damage.
func checkTorn(tail []byte) error {
	for i := range tail {
		if _, _, _, ok := parseRecord(tail[i:]); ok {
			return errDamaged
		}
	}
	return nil
}

func (s *Store) replaceJournal(id string, base []byte) error {
	head := appendHead(append([]byte(magic), formatVersion), []byte(id), base)
	if err := writeSynced(s.path("marks.new"), os.O_CREATE|os.O_TRUNC, append(head, base...)); err != nil {
		return err
	}
	if err := os.Rename(s.path("marks.new"), s.path("marks")); err != nil {
		return err
	}
	return syncPath(s.dir)
}

// Journal implements buffer.Session.
func (s *session) Journal(ctx context.Context, entry []byte, base bool) error {
	return s.unlessFenced(ctx, func() error {
		if base {
			return s.store.replaceJournal(s.id, entry)
		}
		return writeSynced(s.store.path("marks"), os.O_APPEND, append(appendHead(nil, nil, entry), entry...))
	})
}

// unlessFenced runs work at a time when no other session has begun.
func (s *session) unlessFenced(ctx context.Context, work func() error) error {
	return s.store.locked(ctx, func() error {
		token, err := os.ReadFile(s.store.path("writer"))
		if err != nil {
			return err
		}
		if string(token) != s.token {
			return buffer.ErrFenced
		}
		return work()
	})
}

func writeSynced(path string, flags int, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flags, fileMode)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
