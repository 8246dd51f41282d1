// Package kafka keeps a buffer in two Kafka topics. Each stream is a partition
// of the frames topic. The journal is the marks topic, and only it is written
// in transactions, which is what fences an earlier writer.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/berglift/berglift/buffer"
)

// Config says where a pipeline's buffer is.
type Config struct {
	Brokers []string
	// Name is the pipeline's name, which may be any text.
	Name string
}

// Store is a buffer.Store.
type Store struct {
	config Config
	names  names
	// client serves every reader, and all administration.
	client *kgo.Client
	admin  *kadm.Client
	// known is the topics as Open or the last Fence found them, with leaders
	// that are refreshed when a fetch fails.
	known atomic.Pointer[topics]
	close func()
}

// Open creates the topics if they are missing.
func Open(ctx context.Context, config Config) (*Store, error) {
	s, err := connect(config)
	if err != nil {
		return nil, err
	}
	if _, err := s.ensureTopics(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func connect(config Config) (*Store, error) {
	client, err := newClient(config)
	if err != nil {
		return nil, err
	}
	return &Store{
		config: config, names: namesFor(config.Name),
		client: client, admin: kadm.NewClient(client), close: sync.OnceFunc(client.Close),
	}, nil
}

func newClient(config Config, options ...kgo.Opt) (*kgo.Client, error) {
	if len(config.Brokers) == 0 {
		return nil, errors.New("no Kafka broker is configured: give at least one host:port")
	}
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(config.Brokers...),
		kgo.ClientID("berglift"),
		kgo.DisableClientMetrics(),
		// The defaults would make each new partition or leader cost seconds.
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(func(fails int) time.Duration { return 10 * time.Millisecond << min(max(fails, 0), 6) }),
	}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("configure the Kafka client: %w", err)
	}
	return client, nil
}

// Trim implements buffer.Store.
func (s *Store) Trim(ctx context.Context, t buffer.Trim) error {
	// Records are deleted by topic name, which a new topic may have taken.
	now, err := s.describe(ctx)
	if errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && now.id() != t.Store {
		return nil
	}
	if err != nil {
		return err
	}
	var offsets kadm.Offsets
	for stream, before := range t.Before {
		offsets.AddOffset(s.names.frames, int32(stream), before, -1)
	}
	return s.deleteRecords(ctx, offsets)
}

func (s *Store) deleteRecords(ctx context.Context, before kadm.Offsets) error {
	responses, err := s.admin.DeleteRecords(ctx, before)
	responses.Each(func(r kadm.DeleteRecordsResponse) {
		// Out of range means that the broker has lost the records itself.
		if err == nil && r.Err != nil && !errors.Is(r.Err, kerr.OffsetOutOfRange) {
			err = fmt.Errorf("delete records from partition %d of Kafka topic %s: %w", r.Partition, r.Topic, r.Err)
		}
	})
	return err
}

// Starts implements buffer.Store.
func (s *Store) Starts(ctx context.Context, streams []buffer.StreamID) (map[buffer.StreamID]int64, error) {
	if len(streams) == 0 {
		return nil, nil
	}
	partitions := make([]int32, len(streams))
	for i, stream := range streams {
		partitions[i] = int32(stream)
	}
	offsets, err := s.listOffsets(ctx, s.names.frames, earliest, partitions...)
	starts := make(map[buffer.StreamID]int64, len(offsets))
	for partition, offset := range offsets {
		starts[buffer.StreamID(partition)] = offset
	}
	return starts, err
}

// Cramped implements buffer.Store. A broker's disks are its operator's to watch.
func (s *Store) Cramped() bool { return false }

// Close implements buffer.Store.
func (s *Store) Close() error {
	s.close()
	return nil
}

// settleTime is how long brokers get to agree on a new topic, partition or
// leader, and to come back from a restart.
const settleTime = 30 * time.Second

// retry repeats an attempt while its error may pass, for up to limit if that
// is not zero.
func retry[T any](ctx context.Context, limit time.Duration, attempt func() (T, error)) (T, error) {
	pace := backoff.NewExponentialBackOff()
	pace.InitialInterval, pace.MaxInterval = 10*time.Millisecond, time.Second
	return backoff.Retry(ctx, func() (T, error) {
		result, err := attempt()
		if err != nil && !mayPass(err) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(pace), backoff.WithMaxElapsedTime(limit))
}

// mayPass decides what is worth retrying. Errors that are not the broker's own
// words come from the network.
func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Retriable
	}
	return !errors.Is(err, kgo.ErrClientClosed) && !errors.Is(err, buffer.ErrGap) && !errors.Is(err, errUnusable)
}

// errUnusable marks what only an operator can mend.
var errUnusable = errors.New("cannot use Kafka")
