package lake

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// spoolBytes is the most that an upload keeps in memory.
const spoolBytes = 1 << 20

// upload collects a file, and sends it when it is closed. So a slow writer
// outlasts no keys, a failed request can be repeated, and the store never
// hears of a file that is abandoned.
type upload struct {
	store    *store
	location string

	size   int64
	memory []byte
	spool  *os.File
	// err keeps a file with a hole from being sent.
	err error
}

func (u *upload) Write(p []byte) (int, error) {
	if u.err == nil {
		if err := u.keep(p); err != nil {
			u.err = fmt.Errorf("keep %s for its upload: %w; make room in --data-dir", u.location, err)
		}
	}
	if u.err != nil {
		return 0, u.err
	}
	u.size += int64(len(p))
	return len(p), nil
}

func (u *upload) keep(p []byte) error {
	if u.spool == nil {
		if len(u.memory)+len(p) <= spoolBytes {
			u.memory = append(u.memory, p...)
			return nil
		}
		if err := u.spill(); err != nil {
			return err
		}
	}
	_, err := u.spool.Write(p)
	return err
}

// spill uses a file without a name, which a crash does not leave behind.
func (u *upload) spill() (err error) {
	if u.spool, err = os.CreateTemp(u.store.config.Spool, "upload-"); err != nil {
		return err
	}
	unlinked := os.Remove(u.spool.Name())
	_, err = u.spool.Write(u.memory)
	u.memory = nil
	return errors.Join(unlinked, err)
}

func (u *upload) ReadFrom(r io.Reader) (int64, error) { return io.Copy(struct{ io.Writer }{u}, r) }

func (u *upload) Close() error {
	defer u.discard()
	switch {
	case u.err != nil:
		return u.err
	case u.spool != nil:
		return u.store.put(u.location, u.spool, u.size)
	}
	return u.store.WriteFile(u.location, u.memory)
}

func (u *upload) discard() {
	if u.spool != nil {
		_ = u.spool.Close()
	}
	u.memory, u.spool, u.err = nil, nil, os.ErrClosed
}

// abandon gives up a file that has not been closed.
func (s *store) abandon(file io.Closer, location string) {
	if pending, ok := file.(*upload); ok {
		pending.discard()
		return
	}
	_ = file.Close()
	_ = s.Remove(location)
}
