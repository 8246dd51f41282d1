package buffer

import (
	"sync"
	"sync/atomic"
)

// ledger is the buffer's state in memory: the last mark, and what each stream
// holds. Its lock is never held over I/O. Changes that name an epoch are
// ignored once another has begun.
type ledger struct {
	mu       sync.Mutex
	history  history
	accounts map[StreamID]account
	size     atomic.Int64
}

type account struct {
	// released is never past the last mark, so it holds for every later epoch.
	released Cursor
	// reset is where this epoch's writer last reset the stream, with no offset.
	reset Cursor
	// dropped is an offset before which a reset lets the store be trimmed.
	dropped int64
	// abandoned is the offset at which earlier epochs' records end.
	abandoned int64
	// appended is the running total of payload bytes.
	appended int64
}

func (a account) floor() Cursor { return later(a.released, a.reset) }

func (a account) held() int64 { return a.appended - a.floor().Bytes }

func (l *ledger) current() history {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.history
}

// stream returns a stream's marked layout and the first place still readable.
func (l *ledger) stream(s StreamID) (layout, Cursor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.history.layouts[s], l.accounts[s].floor()
}

func (l *ledger) held(s StreamID) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.accounts[s].held()
}

// restart forgets all that is not marked. floors are the first places that
// the store still has.
func (l *ledger) restart(h history, floors map[StreamID]Cursor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	accounts := make(map[StreamID]account, len(h.layouts))
	var size int64
	for s, layout := range h.layouts {
		a := account{released: floors[s], appended: layout.end().Bytes}
		if old := l.accounts[s].released; h.id == l.history.id && old.Seq <= layout.end().Seq {
			a.released = later(a.released, old)
		}
		accounts[s] = a
		size += a.held()
	}
	l.history, l.accounts = h, accounts
	l.size.Store(size)
}

// publish reports false if another epoch has begun.
func (l *ledger) publish(h history) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.epoch != l.history.epoch {
		return false
	}
	l.history = h
	return true
}

// release reports whether the floor rose. A cursor past the last mark comes
// from a buffer that was lost, and must not free this one's frames.
func (l *ledger) release(s StreamID, upTo Cursor) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	a, end := l.accounts[s], l.history.layouts[s].end()
	if upTo.Seq <= a.released.Seq || upTo.Seq > end.Seq || upTo.Bytes > end.Bytes {
		return false
	}
	a.released = upTo
	l.set(s, a)
	return true
}

func (l *ledger) update(epoch uint64, s StreamID, change func(account) account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if epoch == l.history.epoch {
		l.set(s, change(l.accounts[s]))
	}
}

func (l *ledger) set(s StreamID, a account) {
	l.size.Add(a.held() - l.accounts[s].held())
	l.accounts[s] = a
}

// trimmable returns all that the store may free.
func (l *ledger) trimmable() Trim {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := Trim{Store: l.history.store, Epoch: l.history.epoch, Before: make(map[StreamID]int64, len(l.accounts))}
	for s, a := range l.accounts {
		layout := l.history.layouts[s]
		floor := later(a.released, layout.Start)
		for _, span := range layout.Spans {
			if span.Start.Seq == floor.Seq {
				floor = span.Start
			}
		}
		if floor.Seq == layout.end().Seq {
			floor.Offset = max(floor.Offset, a.abandoned)
		}
		t.Before[s] = max(floor.Offset, a.dropped)
	}
	return t
}
