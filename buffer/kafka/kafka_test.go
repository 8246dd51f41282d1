package kafka

import (
	"crypto/rand"
	"errors"
	"log"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/berglift/berglift/buffer"
	bt "github.com/berglift/berglift/buffer/buffertest"
	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/internal/testbed"
)

var (
	broker *testbed.Kafka
	origin buffer.Cursor
)

type withBroker struct{ *testing.M }

func (m withBroker) Run() int {
	var err error
	if broker, err = testbed.StartKafka(testbed.KafkaOptions{Guarded: true, Settings: map[string]string{
		"log.initial.task.delay.ms": "0", "log.retention.check.interval.ms": "250",
	}}); err != nil {
		log.Print(err)
		return 1
	}
	code := m.M.Run()
	if err := broker.Close(); err != nil {
		log.Print(err)
		return 1
	}
	return code
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(withBroker{m}) }

// site embeds a connection of its own, for looking and for doing damage.
type site struct{ *Store }

func newSite(t *testing.T) site {
	s, err := connect(t.Context(), Config{Brokers: []string{broker.Addr()}, Name: "Test " + rand.Text()})
	bt.Must(t, err)
	t.Cleanup(s.close)
	return site{s}
}

func (s site) Open(t *testing.T) buffer.Store {
	store, err := Open(t.Context(), s.config)
	bt.Must(t, err)
	return store
}

// Stored counts what can still be fetched; the broker frees its disk later.
func (s site) Stored(t *testing.T) (size int64) {
	topic, err := s.describeTopic(t.Context(), s.names.frames)
	bt.Must(t, err)
	for partition := range int32(2) {
		start, end := s.offsets(t, topic.name, partition)
		for q := (query{topic: topic, partition: partition, offset: start, bytes: maxFetch}); q.offset < end; {
			p, err := s.fetchAcknowledged(t.Context(), &q)
			if errors.Is(err, buffer.ErrGap) {
				return s.Stored(t)
			}
			bt.Must(t, err)
			for _, record := range p.records {
				size += int64(len(record.Value))
			}
			q.offset = p.next
		}
	}
	return size
}

func (s site) Lose(t *testing.T) {
	plan, err := PlanTeardown(t.Context(), s.config)
	bt.Must(t, err)
	bt.Must(t, plan.Execute(t.Context()))
}

func (s site) offsets(t *testing.T, topic string, partition int32) (start, end int64) {
	starts, err := s.listOffsets(t.Context(), topic, earliest, partition)
	bt.Must(t, err)
	ends, err := s.listOffsets(t.Context(), topic, latest, partition)
	bt.Must(t, err)
	return starts[partition], ends[partition]
}

func (s site) deleteBefore(t *testing.T, topic string, offset int64) {
	var before kadm.Offsets
	before.AddOffset(topic, 0, offset, -1)
	bt.Must(t, s.deleteRecords(t.Context(), before))
}

func (s site) create(t *testing.T, topic, key, value string) {
	_, err := s.admin.CreateTopic(t.Context(), 2, -1, map[string]*string{key: &value}, topic)
	bt.Must(t, err)
	_, err = retry(t.Context(), settleTime, func() (settings, error) { return s.settings(t.Context(), topic) })
	bt.Must(t, err)
}

func (s site) recreate(t *testing.T, topic string) {
	_, err := s.admin.DeleteTopic(t.Context(), topic)
	bt.Must(t, err)
	s.create(t, topic, "retention.ms", "-1")
}

func TestContract(t *testing.T) {
	bt.Run(t, func(t *testing.T) bt.Site { return newSite(t) })
}

func TestRecreatedFramesTopicStartsAnew(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	bt.Survives(t, s, func(t *testing.T) { s.recreate(t, s.names.frames) })
}

func TestRecreatedMarksTopicStartsAnew(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	bt.Survives(t, s, func(t *testing.T) { s.recreate(t, s.names.marks) })
}

func TestDeletedMarksStartAnew(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := bt.Start(t, s)
	p.Append(0, "old")
	p.Commit("1")
	bt.Must(t, p.Close())
	_, end := s.offsets(t, s.names.marks, 0)
	s.deleteBefore(t, s.names.marks, end)

	next := bt.Open(t, s)
	id := next.ID()
	bt.Equal(t, "the id changed", id != p.ID(), true)
	next.Restart()
	next.Append(0, "a")
	next.Commit("1")
	other := bt.Open(t, s)
	bt.Equal(t, "id", other.ID(), id)
	other.Expect(0, origin, "a")
}

func TestDeletedTopicIsAGap(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := bt.Start(t, s)
	p.Append(0, "a")
	end := p.Commit("1").Streams[0].End
	_, err := s.admin.DeleteTopic(t.Context(), s.names.frames)
	bt.Must(t, err)
	bt.Await(t, "the topic is gone", func() bool {
		_, err := s.describe(t.Context())
		return errors.Is(err, kerr.UnknownTopicOrPartition)
	})
	p.ExpectGap(0, origin, end)

	successor := bt.Start(t, s)
	successor.Append(0, "b")
	successor.Commit("1")
	p.ExpectGap(0, origin, end)
}

func TestDeletedRecordsAreAGap(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := bt.Start(t, s)
	big := bt.Random(3 << 20)
	p.Append(0, "a", big, "bb")
	end := p.Commit("1").Streams[0].End
	places := p.Expect(0, origin, "a", big, "bb")
	s.deleteBefore(t, s.names.frames, places[0].Offset+1)

	p.ExpectGap(0, origin, end)
	p.ExpectGap(0, places[0], end)
	p.Expect(0, places[1], "bb")
	bt.Equal(t, "held after a restart", bt.Open(t, s).Held(0), 2)
}

func TestSmallMessageLimitIsRespected(t *testing.T) {
	t.Parallel()
	const limit = 4096
	s := newSite(t)
	s.create(t, s.names.frames, "max.message.bytes", "4096")
	s.create(t, s.names.marks, "max.message.bytes", "4096")
	frames := []string{bt.Random(100 << 10)}
	for size := limit - 300; size <= limit; size += 4 {
		frames = append(frames, bt.Random(size))
	}
	p := bt.Start(t, s)
	p.Append(0, frames...)
	p.Append(1, "on another partition")
	position := strings.Repeat("p", 5*limit)
	p.Commit(position)

	other := bt.Open(t, s)
	bt.Equal(t, "position is recovered", other.Last().Position == position, true)
	other.Expect(0, origin, frames...)
	other.Expect(1, origin, "on another partition")
}

func TestOldMarksAreTrimmed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := bt.Start(t, s)
	for range 12 {
		p.Commit(strings.Repeat("p", 100<<10))
	}
	p.Commit("last")
	bt.Await(t, "few marks are left", func() bool {
		start, end := s.offsets(t, s.names.marks, 0)
		return end-start <= 12
	})
	other := bt.Open(t, s)
	bt.Equal(t, "id", other.ID(), p.ID())
	bt.Equal(t, "position", other.Last().Position, "last")
}

func TestUncommittedMarkIsIgnored(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	bt.Start(t, s).Commit("1")
	dying, err := s.newProducer(s.names.marks, maxBatch, kgo.TransactionalID(s.names.transaction))
	bt.Must(t, err)
	defer dying.close()
	bt.Must(t, dying.BeginTransaction())
	bt.Must(t, dying.ProduceSync(t.Context(), split([]byte("never committed"), true, 8)...).FirstErr())

	p := bt.Open(t, s)
	bt.Equal(t, "position", p.Last().Position, "1")
	p.Restart()
	bt.Equal(t, "position", p.Last().Position, "1")
}

func TestRevocationWithoutSuccessorIsNotFencing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := bt.Start(t, s)
	session, _, err := s.Fence(t.Context())
	bt.Must(t, err)
	session.Close()
	_, err = p.TryCommit("1")
	bt.Is(t, err, buffer.ErrRevoked)
	bt.Equal(t, "fenced", errors.Is(err, buffer.ErrFenced), false)
	p.Restart()
	p.Commit("1")
}

func TestCheckChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	bt.Equal(t, "complaints on a new cluster", complaints(t, s.config, change.Unmet, change.Warning), "")
	_, err := s.describe(t.Context())
	bt.Is(t, err, kerr.UnknownTopicOrPartition)
	contains(t, complaints(t, Config{}, change.Unmet), "--kafka")

	running := bt.Start(t, s)
	running.Commit("1")
	bt.Equal(t, "complaints about our topics", complaints(t, s.config, change.Unmet, change.Warning), "")
	running.Commit("2")
}
