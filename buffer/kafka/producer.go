package kafka

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// maxBatch bounds what a reader has to fetch at once, whatever the topic allows.
	maxBatch = 1 << 20
	minBatch = 1 << 10
	// batchOverhead is more than a batch of one record adds to its value: the
	// batch's header, the record's framing and our key.
	batchOverhead = 256
	maxRequest    = 4 << 20
)

// producer writes to one topic.
type producer struct {
	*kgo.Client
	maxValue int
	// close fails whatever is still in flight.
	close func()
}

func (s *Store) newProducer(topic string, batch int, options ...kgo.Opt) (*producer, error) {
	client, err := s.access.newClient(s.config.Brokers, append(options,
		kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.StopProducerOnDataLossDetected(),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(int32(batch)),
		kgo.BrokerMaxWriteBytes(maxRequest),
		// A new partition is unknown to its leader for a moment.
		kgo.UnknownTopicRetries(12),
	)...)
	if err != nil {
		return nil, err
	}
	return &producer{Client: client, maxValue: batch - batchOverhead, close: sync.OnceFunc(client.Close)}, nil
}
