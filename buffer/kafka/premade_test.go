package kafka

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	bt "github.com/berglift/berglift/buffer/buffertest"
	"github.com/berglift/berglift/change"
)

// premade has topics of two partitions, which the user may only read and write.
func premade(t *testing.T, retention string) site {
	s := guarded(t, Plain)
	s.create(t, s.names.frames, "retention.ms", retention)
	s.create(t, s.names.marks, "retention.ms", retention)
	s.grant(t, "Create", "Alter", "Delete")
	return s
}

func TestTopicsOfOthersAreNeverAlteredOrDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create(t, s.names.frames, "retention.ms", "-1")
	s.create(t, s.names.marks, "retention.ms", "-1")
	p := bt.Start(t, s)
	p.Append(1, "a")
	p.Commit("1")
	before, err := s.describe(t.Context())
	bt.Must(t, err)
	bt.Equal(t, "refusal of the last partition", p.Writer.Refuses(1), "")
	contains(t, p.Writer.Refuses(2), s.names.frames, "3 partitions")
	bt.Is(t, p.Writer.Append(t.Context(), 2, nil, 0), ErrUnusable)

	s.Lose(t)
	after, err := s.describe(t.Context())
	bt.Must(t, err)
	bt.Equal(t, "topics", after.id(), before.id())
	bt.Equal(t, "partitions", len(after.frames.leaders), 2)
	plan, err := PlanTeardown(t.Context(), s.config)
	bt.Must(t, err)
	bt.Equal(t, "steps left", len(plan.Steps), 0)
	next := bt.Start(t, s)
	bt.Equal(t, "the buffer is new", next.ID() != p.ID() && next.Last().Position == "", true)
}

func TestCompactionIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create(t, s.names.marks, "cleanup.policy", "compact,delete")
	contains(t, complaints(t, s.config, change.Unmet), "is compacted", "--add-config cleanup.policy=delete")
	bt.Is(t, admit(t, s.config), ErrUnusable)
	_, err := bt.Open(t, s).Begin(t.Context())
	bt.Is(t, err, ErrUnusable)
}

func TestCheckWarnsOfTooLittleRetentionOrNoLimitAtAll(t *testing.T) {
	t.Parallel()
	bt.Equal(t, "complaints about a week", complaints(t, premade(t, "604800000").config, change.Unmet, change.Warning), "")
	contains(t, complaints(t, premade(t, "3600000").config, change.Warning), "only 1h0m0s", "retention.ms=259200000")
	contains(t, complaints(t, premade(t, "-1").config, change.Warning), "lacks Delete", "grow without end")
	s := newSite(t)
	s.create(t, s.names.frames, "retention.bytes", "1048576")
	contains(t, complaints(t, s.config, change.Warning), "only 1.0 MiB", "retention.bytes=1073741824")
}

func TestIdleMarksOutliveRetentionAndFramesLeaveAGap(t *testing.T) {
	t.Parallel()
	s := premade(t, "4000")
	p := bt.Start(t, s)
	p.Append(0, "applied", "not applied")
	end := p.Commit("1").Streams[0].End
	applied := p.Expect(0, origin, "applied", "not applied")[0]
	p.Release(0, applied)
	_, first := s.offsets(t, s.names.marks, 0)
	// Retention takes whole segments, and these roll only when they are written to.
	_, err := s.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "segment.ms", Value: new("500")}}, s.names.marks)
	bt.Must(t, err)
	bt.Await(t, "retention has taken the frames and the first marks", func() bool {
		frames, _ := s.offsets(t, s.names.frames, 0)
		marks, _ := s.offsets(t, s.names.marks, 0)
		return frames == end.Offset && marks >= first
	})
	p.ExpectGap(0, applied, end)
	next := bt.Start(t, s)
	bt.Equal(t, "id", next.ID(), p.ID())
	bt.Equal(t, "position", next.Last().Position, "1")
}

func TestBaseIsFoundFarFromTheEndOfUntrimmedMarks(t *testing.T) {
	t.Parallel()
	s := premade(t, "604800000")
	p := bt.Start(t, s)
	p.Commit("1")
	bt.Must(t, p.Close())
	dying, err := s.store(t).newProducer(s.names.marks, maxBatch, kgo.TransactionalID(s.names.transaction))
	bt.Must(t, err)
	defer dying.close()
	bt.Must(t, dying.BeginTransaction())
	bt.Must(t, dying.ProduceSync(t.Context(), split([]byte(strings.Repeat("x", 2*firstWindow)), true, 1)...).FirstErr())
	next := bt.Start(t, s)
	bt.Equal(t, "id", next.ID(), p.ID())
	bt.Equal(t, "position", next.Last().Position, "1")
}

func (s site) store(t *testing.T) *Store {
	store, err := connect(t.Context(), s.config)
	bt.Must(t, err)
	t.Cleanup(store.close)
	return store
}

func TestReplicationSuitsTheCluster(t *testing.T) {
	for _, c := range []struct {
		config                            Config
		brokers, clusterDefault, replicas int
		inSync                            string
	}{
		{Config{}, 1, 1, 1, "1"}, {Config{}, 2, 1, 2, "1"}, {Config{}, 9, 1, 3, "2"}, {Config{}, 9, 5, 5, "3"},
		{Config{}, 2, 3, 3, "2"}, {Config{Replicas: 2}, 9, 3, 2, "1"}, {Config{MinInSync: 3}, 9, -1, 3, "3"},
	} {
		replicas := c.config.replicasFor(c.brokers, c.clusterDefault)
		if inSync := c.config.newSettings(replicas)["min.insync.replicas"]; replicas != c.replicas || inSync != c.inSync {
			t.Errorf("%+v gives %s of %d", c, inSync, replicas)
		}
	}
	config := newSite(t).config
	config.Replicas = 3
	contains(t, complaints(t, config, change.Unmet), "with 3 replicas", "--kafka-replicas")
}
