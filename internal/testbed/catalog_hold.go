package testbed

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/apache/iceberg-go/table"
)

// Hold keeps one commit on its way, while later ones overtake it.
type Hold struct {
	apply  atomic.Pointer[func() answer]
	answer chan answer
}

// Hold catches the next commit that adds a snapshot to a table.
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

func (c *Catalog) takeHold(name string, updates table.Updates) *Hold {
	if !slices.ContainsFunc(updates, func(u table.Update) bool { return u.Action() == table.UpdateAddSnapshot }) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	hold := c.holds[name]
	delete(c.holds, name)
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
