package kafka

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

const watchInterval = time.Second

// watch trims the marks, and ends the session when a topic is lost: producers
// would carry on in a new topic of the same name.
func (s *session) watch() {
	defer s.closeProducers()
	tick := time.NewTicker(watchInterval)
	defer tick.Stop()
	for {
		select {
		case <-s.life.Done():
			return
		case <-tick.C:
			s.verifyTopics()
		case base := <-s.bases:
			if s.verifyTopics() {
				s.deleteMarks(base)
			}
		}
	}
}

func (s *session) verifyTopics() bool {
	now, err := s.store.describe(s.life)
	if errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && now.id() != s.topics.id() {
		s.end(fmt.Errorf("topic %s or %s was deleted from Kafka, so the buffer starts anew", s.topics.frames.name, s.topics.marks.name))
	}
	return err == nil && s.life.Err() == nil
}

// trimMarks never waits. Whatever it leaves goes with the next base.
func (s *session) trimMarks(base int64) {
	select {
	case s.bases <- base:
	default:
	}
}

func (s *session) deleteMarks(base int64) {
	var before kadm.Offsets
	before.AddOffset(s.topics.marks.name, 0, base, -1)
	if err := s.store.deleteRecords(s.life, before); err != nil && s.life.Err() == nil {
		slog.Warn("cannot trim the buffer's old marks; starting gets slower until a retry succeeds", "error", err)
	}
}
