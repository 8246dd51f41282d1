package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	firstPartitions = 8
	// Partitions double, so that many tables start in few steps, but never by
	// more than maxSpare, since each costs the broker files and memory.
	maxSpare = 256
)

// Kafka frees space a segment at a time, so segments are small and short-lived.
// It must never drop or recompress a record by itself.
var topicSettings = map[string]*string{
	"cleanup.policy":   new("delete"),
	"retention.ms":     new("-1"),
	"retention.bytes":  new("-1"),
	"segment.bytes":    new(strconv.Itoa(32 << 20)),
	"segment.ms":       new("600000"),
	"compression.type": new("producer"),
}

type topic struct {
	name string
	id   [16]byte
	// leaders is indexed by partition, and negative where there is none.
	leaders []int32
}

type topics struct{ frames, marks topic }

func (t topics) id() string { return fmt.Sprintf("%x%x", t.frames.id, t.marks.id) }

func (s *Store) describe(ctx context.Context) (topics, error) {
	frames, err := s.describeTopic(ctx, s.names.frames)
	if err != nil {
		return topics{}, err
	}
	marks, err := s.describeTopic(ctx, s.names.marks)
	return topics{frames: frames, marks: marks}, err
}

// describeTopic asks a broker; kadm would answer from the client's cache.
func (s *Store) describeTopic(ctx context.Context, name string) (topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, s.client)
	if err == nil && len(response.Topics) != 1 {
		err = errors.New("the broker's answer leaves it out")
	}
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil {
		return topic{}, fmt.Errorf("look up Kafka topic %s: %w", name, err)
	}
	found := response.Topics[0]
	if found.TopicID == [16]byte{} {
		return topic{}, fmt.Errorf("%w: topic %s has no id, by which to notice its loss: upgrade the brokers to 2.8 or later", errUnusable, name)
	}
	t := topic{name: name, id: found.TopicID, leaders: slices.Repeat([]int32{-1}, len(found.Partitions))}
	for _, p := range found.Partitions {
		if p.Partition >= 0 && int(p.Partition) < len(t.leaders) {
			t.leaders[p.Partition] = p.Leader
		}
	}
	return t, nil
}

// ensureTopics creates what is missing, and makes the result the known topics.
func (s *Store) ensureTopics(ctx context.Context) (topics, error) {
	frames, err := s.ensureTopic(ctx, s.names.frames, firstPartitions)
	if err != nil {
		return topics{}, err
	}
	marks, err := s.ensureTopic(ctx, s.names.marks, 1)
	if err != nil {
		return topics{}, err
	}
	found := topics{frames: frames, marks: marks}
	s.known.Store(&found)
	return found, nil
}

func (s *Store) ensureTopic(ctx context.Context, name string, partitions int32) (topic, error) {
	return retry(ctx, settleTime, func() (topic, error) {
		t, err := s.describeTopic(ctx, name)
		if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return t, err
		}
		created, err := s.admin.CreateTopic(ctx, partitions, -1, topicSettings, name)
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return topic{}, fmt.Errorf("create Kafka topic %s: %w", name, explained(err, created.ErrMessage))
		}
		return s.describeTopic(ctx, name)
	})
}

// addPartitions gives the frames topic at least need partitions, and returns
// how many it has.
func (s *Store) addPartitions(ctx context.Context, need int) (int, error) {
	return retry(ctx, settleTime, func() (int, error) {
		t, err := s.describeTopic(ctx, s.names.frames)
		if err != nil || len(t.leaders) >= need {
			return len(t.leaders), err
		}
		responses, err := s.admin.UpdatePartitions(ctx, need-1+min(need-1, maxSpare), t.name)
		if response := responses[t.name]; err == nil {
			err = explained(response.Err, response.ErrMessage)
		}
		// Invalid means that it has that many already.
		if err != nil && !errors.Is(err, kerr.InvalidPartitions) {
			return 0, fmt.Errorf("add partitions to Kafka topic %s, which needs one for each table: %w", t.name, err)
		}
		return 0, fmt.Errorf("the brokers do not show %d partitions of Kafka topic %s", need, t.name)
	})
}

// settings returns a topic's effective configuration.
func (s *Store) settings(ctx context.Context, name string) (map[string]string, error) {
	configs, err := s.admin.DescribeTopicConfigs(ctx, name)
	var config kadm.ResourceConfig
	if err == nil {
		config, err = configs.On(name, nil)
	}
	if err = errors.Join(err, config.Err); err != nil {
		return nil, fmt.Errorf("read the settings of Kafka topic %s: %w", name, err)
	}
	settings := make(map[string]string, len(config.Configs))
	for _, c := range config.Configs {
		settings[c.Key] = c.MaybeValue()
	}
	return settings, nil
}

// Topics returns those of the pipeline's topics that exist.
func Topics(ctx context.Context, config Config) ([]string, error) {
	s, err := connect(config)
	if err != nil {
		return nil, err
	}
	defer s.close()
	var existing []string
	for _, name := range []string{s.names.frames, s.names.marks} {
		_, err := s.describeTopic(ctx, name)
		if err == nil {
			existing = append(existing, name)
		} else if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil, err
		}
	}
	return existing, nil
}

// Drop deletes the pipeline's topics, if they exist.
func Drop(ctx context.Context, config Config) error {
	s, err := connect(config)
	if err != nil {
		return err
	}
	defer s.close()
	for _, name := range []string{s.names.marks, s.names.frames} {
		response, err := s.admin.DeleteTopic(ctx, name)
		if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return fmt.Errorf("delete Kafka topic %s: %w", name, explained(err, response.ErrMessage))
		}
	}
	return nil
}

// explained adds the broker's own message to an error code.
func explained(err error, message string) error {
	if err == nil || message == "" {
		return err
	}
	return fmt.Errorf("%w (%s)", err, message)
}
