package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/berglift/berglift/change"
)

const (
	// safeRetention outlasts a weekend's outage.
	safeRetention = 72 * time.Hour
	// safeMarksBytes holds a base and its successors, also for thousands of tables.
	safeMarksBytes = 64 << 20
)

// inspected is a topic as it is, or as it would be created.
type inspected struct {
	topic
	// hidden means that the ACLs do not even let us see whether it exists.
	exists, hidden bool
	// settings is nil if they may not be read.
	settings settings
	// refusal is why the brokers would not create it, ACLs aside.
	refusal error
}

func (s *Store) inspect(ctx context.Context, name string) (t inspected, err error) {
	t.topic, err = s.describeTopic(ctx, name)
	t.exists, t.hidden = err == nil, errors.Is(err, kerr.TopicAuthorizationFailed)
	switch {
	case t.exists:
		if t.settings, err = s.settings(ctx, name); errors.Is(err, kerr.TopicAuthorizationFailed) {
			t.rights, err = t.rights&^(1<<opDescribeConfigs.code), nil
		}
	case t.hidden || errors.Is(err, kerr.UnknownTopicOrPartition):
		err = s.rehearse(ctx, &t)
	}
	return t, err
}

// rehearse asks the brokers, since the right to create may come from an ACL on
// the cluster, and a policy may stand in the way.
func (s *Store) rehearse(ctx context.Context, t *inspected) (err error) {
	t.replicas, err = s.createTopic(ctx, s.admin.ValidateCreateTopics, t.name)
	t.settings = s.config.newSettings(t.replicas)
	t.rights |= 1 << opCreate.code
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		t.rights &^= 1 << opCreate.code
	case err != nil && mayPass(err):
		return err
	default:
		t.refusal = err
	}
	return nil
}

func (s *Store) checkTopic(t inspected, brokers int, demand Demand) []change.Finding {
	switch {
	case t.refusal != nil:
		return []change.Finding{finding(change.Unmet, "cannot "+t.refusal.Error(), "correct --kafka-replicas, or have the topic made:\n"+s.createCommand(t, demand))}
	case t.hidden || t.settings == nil:
		return nil
	case !t.exists && !t.rights.allow(opCreate):
		return []change.Finding{finding(change.Unmet, "topic "+t.name+" does not exist", "allow Create, or have the topic made:\n"+s.createCommand(t, demand))}
	case !t.exists:
		return append(s.checkRetention(t, demand), finding(change.Met, fmt.Sprintf("topic %s can be created, with replication factor %d", t.name, t.replicas), ""))
	}
	if reason, mend := t.settings.flaw(); reason != "" {
		return []change.Finding{finding(change.Unmet, "topic "+t.name+" "+reason, s.alterCommand(t, mend))}
	}
	origin := "was made by someone else, and is never altered or deleted"
	if t.settings.ours() {
		origin = "was made by berglift"
	}
	return slices.Concat([]change.Finding{finding(change.Met, "topic "+t.name+" "+origin, "")},
		s.checkPartitions(t, demand), s.checkRetention(t, demand), s.checkDurability(t, brokers))
}

func (s *Store) checkPartitions(t inspected, demand Demand) []change.Finding {
	if t.name != s.names.frames || len(t.leaders) >= demand.Tables || t.settings.ours() && t.rights.allow(opAlter) {
		return nil
	}
	return []change.Finding{finding(change.Unmet,
		fmt.Sprintf("topic %s has too few partitions, %d for %d tables, so some tables would be blocked", t.name, len(t.leaders), demand.Tables),
		s.command("kafka-topics.sh", fmt.Sprintf("--alter --topic %s --partitions %d", t.name, demand.Tables)))}
}

func (s *Store) checkRetention(t inspected, demand Demand) (findings []change.Finding) {
	loss, bytes := "a table that falls further behind, or takes longer to load, must reload", demand.Bytes
	if t.name == s.names.marks {
		loss, bytes = "if capture stops for longer, or the last marks do not fit, the buffer is lost", safeMarksBytes
	}
	warn := func(kept, fix string) {
		findings = append(findings, finding(change.Warning, fmt.Sprintf("the retention of topic %s is only %s: %s", t.name, kept, loss), fix))
	}
	if kept := t.settings.retention(); kept > 0 && kept < safeRetention {
		fix := "raise --kafka-retention to 72h or more"
		if t.exists {
			fix = s.alterCommand(t, fmt.Sprint("retention.ms=", safeRetention.Milliseconds()))
		}
		warn(kept.String(), fix)
	}
	if kept := t.settings.number("retention.bytes"); kept >= 0 && kept < bytes {
		warn(humanize.IBytes(uint64(kept))+" a partition", s.alterCommand(t, fmt.Sprint("retention.bytes=", bytes)))
	}
	return findings
}

// checkDurability matters because the source lets go of what Kafka acknowledges.
func (s *Store) checkDurability(t inspected, brokers int) (findings []change.Finding) {
	warn := func(what, fix string) {
		findings = append(findings, finding(change.Warning, fmt.Sprintf("topic %s has %s, so a broker's failure may lose changes and make tables reload", t.name, what), fix))
	}
	if want := s.config.replicasFor(brokers, 0); t.replicas < want {
		warn(fmt.Sprint("replication factor ", t.replicas), fmt.Sprintf("raise it to %d with kafka-reassign-partitions.sh", want))
	}
	want := cmp.Or(s.config.MinInSync, min(quorum(t.replicas), quorum(safeReplicas)))
	if have := t.settings.number("min.insync.replicas"); have >= 0 && have < int64(want) {
		warn(fmt.Sprint("min.insync.replicas=", have), s.alterCommand(t, fmt.Sprint("min.insync.replicas=", want)))
	}
	if t.settings["unclean.leader.election.enable"] == "true" {
		warn("unclean leader elections", s.alterCommand(t, "unclean.leader.election.enable=false"))
	}
	return findings
}

func (s *Store) alterCommand(t inspected, setting string) string {
	return s.command("kafka-configs.sh", "--alter --topic "+t.name+" --add-config "+setting)
}

func (s *Store) createCommand(t inspected, demand Demand) string {
	partitions := int(s.names.firstPartitions(t.name))
	if t.name == s.names.frames {
		partitions = max(partitions, 2*demand.Tables)
	}
	return s.command("kafka-topics.sh", fmt.Sprintf("--create --topic %s --partitions %d --config cleanup.policy=delete --config retention.ms=%d",
		t.name, partitions, max(safeRetention, s.config.Retention).Milliseconds()))
}
