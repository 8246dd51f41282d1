package kafka

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/berglift/berglift/buffer"
)

const (
	watchInterval    = time.Second
	settingsInterval = 30 * time.Second
	// basesPerRetention leaves most of the retention for an outage.
	basesPerRetention = 8
)

// watch trims the marks, follows what others do to the topics, and ends the
// session when one is lost: producers would carry on in a new topic of the
// same name.
func (s *session) watch() {
	defer s.closeProducers()
	tick, reread := time.Tick(watchInterval), time.Tick(settingsInterval)
	for {
		select {
		case <-s.life.Done():
			return
		case <-tick:
			s.verifyTopics()
		case <-reread:
			s.rereadSettings()
		case base := <-s.bases:
			if s.verifyTopics() {
				s.deleteMarks(base)
			}
		}
	}
}

func (s *session) verifyTopics() bool {
	now, err := s.store.describe(s.life)
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && now.id() != s.topics.id():
		s.end(fmt.Errorf("topic %s or %s was deleted from Kafka, so the buffer starts anew", s.topics.frames.name, s.topics.marks.name))
	case err == nil:
		s.latest.Store(&now)
	default:
		s.endIfRefused(err)
	}
	return err == nil && s.life.Err() == nil
}

// rereadSettings notices a retention that was shortened, or compaction.
func (s *session) rereadSettings() {
	_, err := s.store.usableSettings(s.life, s.topics.frames.name)
	s.endIfRefused(err)
	marks, err := s.store.usableSettings(s.life, s.topics.marks.name)
	if s.endIfRefused(err); err == nil {
		s.retention.Store(int64(marks.retention()))
	}
}

// OnBrokerConnect implements kgo.HookBrokerConnect. A producer whose login is
// refused would try again for ever, and tell nobody.
func (s *session) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	s.endIfRefused(err)
}

func (s *session) endIfRefused(err error) {
	if err = diagnose(err); isAny(err, ErrUnusable, errNoToken) {
		s.end(err)
	}
}

// BaseLife implements buffer.Session.
func (s *session) BaseLife() time.Duration {
	return time.Duration(s.retention.Load()) / basesPerRetention
}

// Refuses implements buffer.Session.
func (s *session) Refuses(stream buffer.StreamID) string {
	frames := s.latest.Load().frames
	if int(stream) < len(frames.leaders) || s.mayGrow(frames) {
		return ""
	}
	return fmt.Sprintf("Kafka topic %s has no partition for this table, and berglift may not add one; give the topic %d partitions or more, and the table loads by itself",
		frames.name, stream+1)
}

func (s *session) mayGrow(frames topic) bool {
	return s.ours && frames.rights.allow(opAlter) && !s.store.stunted.Load()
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
	if err := s.store.trim(s.life, s.latest.Load().marks, before); err != nil && s.life.Err() == nil {
		slog.Warn("cannot trim the buffer's old marks; they take space until a retry succeeds", "error", err)
	}
}
