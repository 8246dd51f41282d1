package testbed_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/berglift/berglift/internal/testbed"
)

func kafkaClient(t *testing.T, seed string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(seed), kgo.DisableClientMetrics())...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestKafka(t *testing.T) {
	kafka, err := testbed.StartKafka(testbed.KafkaOptions{})
	check(t, err)
	closeAfter(t, kafka)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()

	t.Run("advertises the address that was dialled", func(t *testing.T) {
		for _, seed := range []string{kafka.Addr(), kafka.Proxy().Addr()} {
			brokers, err := kadm.NewClient(kafkaClient(t, seed)).ListBrokers(ctx)
			check(t, err)
			if got := fmt.Sprintf("%s:%d", brokers[0].Host, brokers[0].Port); got != seed {
				t.Errorf("%s advertises %s", seed, got)
			}
		}
	})

	t.Run("is silent while paused", func(t *testing.T) {
		check(t, kafka.Pause())
		briefly, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		defer cancel()
		if kafkaClient(t, kafka.Addr()).Ping(briefly) == nil {
			t.Error("a paused broker answered")
		}
		check(t, kafka.Resume())
		check(t, kafkaClient(t, kafka.Addr()).Ping(ctx))
	})

	t.Run("keeps a transaction across a restart", func(t *testing.T) {
		producer := kafkaClient(t, kafka.Addr(), kgo.TransactionalID("test"))
		_, err := kadm.NewClient(producer).CreateTopic(ctx, 1, 1, nil, "topic")
		check(t, err)
		check(t, producer.BeginTransaction())
		check(t, producer.ProduceSync(ctx, &kgo.Record{Topic: "topic", Value: []byte("kept")}).FirstErr())
		check(t, producer.EndTransaction(ctx, kgo.TryCommit))

		expectRecord := func() {
			t.Helper()
			consumer := kafkaClient(t, kafka.Addr(), kgo.ConsumeTopics("topic"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
			defer consumer.Close()
			fetches := consumer.PollFetches(ctx)
			check(t, fetches.Err())
			if records := fetches.Records(); len(records) != 1 || string(records[0].Value) != "kept" {
				t.Errorf("read %v", records)
			}
		}
		expectRecord()
		check(t, kafka.Pause())
		check(t, kafka.Stop())
		check(t, kafka.Start())
		expectRecord()
	})
}
