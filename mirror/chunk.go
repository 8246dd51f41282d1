package mirror

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/berglift/berglift/apply"
	"github.com/berglift/berglift/change"
)

const (
	// chunkBytes of changes are merged at a time. More than that becomes
	// several files in one commit.
	chunkBytes = 48 << 20
	// mergeMemory is what the chunks of all tables may hold together.
	mergeMemory = 2 * chunkBytes
	// frameExpansion is a cautious guess at how much a frame grows when decoded.
	frameExpansion = 16
)

// chunk gathers batches until there are enough for one merge. It gives up its
// share of memory after each, so that a long backlog holds up no other table.
type chunk struct {
	merger  *apply.Merger
	memory  *semaphore.Weighted
	share   int64
	held    bool
	batches []change.Batch
	bytes   int
}

func (c *chunk) acquire(ctx context.Context) error {
	if c.held {
		return nil
	}
	err := c.memory.Acquire(ctx, c.share)
	c.held = err == nil
	return err
}

func (c *chunk) add(ctx context.Context, batch change.Batch) error {
	c.batches, c.bytes = append(c.batches, batch), c.bytes+batch.Bytes
	if err := c.acquire(ctx); err != nil || c.bytes < chunkBytes {
		return err
	}
	return c.flush(ctx)
}

func (c *chunk) flush(ctx context.Context) error {
	defer c.release()
	if len(c.batches) == 0 {
		return nil
	}
	return c.merger.Merge(ctx, c.batches)
}

func (c *chunk) release() {
	for _, batch := range c.batches {
		batch.Release()
	}
	if c.held {
		c.memory.Release(c.share)
	}
	c.batches, c.bytes, c.held = nil, 0, false
}
