package testbed

import (
	"context"
	"net/http"
	"sync/atomic"
)

// Hold keeps one commit on its way, while later ones overtake it.
type Hold struct {
	apply  atomic.Pointer[func() answer]
	answer chan answer
}

// Hold catches the next commit to a table.
func (c *Catalog) Hold(table string) *Hold {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holds[table] = &Hold{answer: make(chan answer, 1)}
	return c.holds[table]
}

// Caught reports whether the commit has come.
func (h *Hold) Caught() bool { return h.apply.Load() != nil }

// Release lets the caught commit arrive, even if its client has left, and
// reports whether the catalog accepted it.
func (h *Hold) Release() bool {
	a := (*h.apply.Load())()
	h.answer <- a
	return a.status == http.StatusOK
}

func (c *Catalog) takeHold(table string) *Hold {
	c.mu.Lock()
	defer c.mu.Unlock()
	hold := c.holds[table]
	delete(c.holds, table)
	return hold
}

func (h *Hold) keep(ctx context.Context, apply func() answer) answer {
	h.apply.Store(&apply)
	select {
	case a := <-h.answer:
		return a
	case <-ctx.Done():
		return failure(http.StatusGatewayTimeout, "the commit is still on its way")
	}
}
