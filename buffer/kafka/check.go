package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/berglift/berglift/change"
)

const checkTimeout = 15 * time.Second

// Check reports whether the cluster can hold the buffer. It changes nothing.
func Check(ctx context.Context, config Config) []change.Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	s, err := connect(config)
	if err != nil {
		return []change.Finding{finding(change.Unmet, err.Error(), "set --kafka to host:port,...")}
	}
	defer s.close()
	address := strings.Join(config.Brokers, ",")
	cluster, err := s.admin.BrokerMetadata(ctx)
	if err != nil {
		return []change.Finding{finding(change.Unmet, fmt.Sprintf("cannot reach %s: %v", address, err), "correct --kafka, or start the brokers")}
	}
	findings := []change.Finding{finding(change.Met, "connected to "+address, "")}
	if brokers := cluster.Brokers.NodeIDs(); len(brokers) > 0 {
		findings = append(findings, s.checkBrokers(ctx, brokers)...)
	}
	findings = append(findings, s.checkTopic(ctx, s.names.frames, firstPartitions)...)
	return append(findings, s.checkTopic(ctx, s.names.marks, 1)...)
}

func finding(level change.Level, message, fix string) change.Finding {
	return change.Finding{Level: level, Subject: "kafka", Message: message, Fix: fix}
}

// checkBrokers looks for the usual reason why transactions never start.
func (s *Store) checkBrokers(ctx context.Context, brokers []int32) []change.Finding {
	configs, err := s.admin.DescribeBrokerConfigs(ctx, brokers[0])
	for _, config := range configs {
		err = errors.Join(err, config.Err)
	}
	if err != nil {
		return []change.Finding{finding(change.Warning, fmt.Sprintf("cannot read the settings of broker %d: %v", brokers[0], err), "check that it is reachable at the address that it advertises")}
	}
	// The replication factor counts only until the transaction log exists.
	_, missing := s.describeTopic(ctx, "__transaction_state")
	var findings []change.Finding
	for _, config := range configs {
		for _, c := range config.Configs {
			counts := c.Key == "transaction.state.log.min.isr" ||
				c.Key == "transaction.state.log.replication.factor" && errors.Is(missing, kerr.UnknownTopicOrPartition)
			if n, _ := strconv.Atoi(c.MaybeValue()); counts && n > len(brokers) {
				findings = append(findings, finding(change.Unmet,
					fmt.Sprintf("transactions cannot start: %s is %d, more than the number of brokers", c.Key, n),
					fmt.Sprintf("set %s=%d on the brokers, or add brokers", c.Key, len(brokers))))
			}
		}
	}
	return findings
}

func (s *Store) checkTopic(ctx context.Context, name string, partitions int32) []change.Finding {
	_, err := s.describeTopic(ctx, name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return []change.Finding{s.checkCreatable(ctx, name, partitions)}
	}
	var settings map[string]string
	if err == nil {
		settings, err = s.settings(ctx, name)
	}
	if err == nil {
		_, err = s.batchLimit(ctx, name)
	}
	if err != nil {
		return []change.Finding{finding(change.Unmet, err.Error(), "")}
	}
	findings := []change.Finding{finding(change.Met, "topic "+name+" exists", "")}
	for _, rule := range []struct {
		key   string
		level change.Level
	}{{"cleanup.policy", change.Unmet}, {"retention.ms", change.Warning}, {"retention.bytes", change.Warning}} {
		if want := *topicSettings[rule.key]; settings[rule.key] != want {
			findings = append(findings, finding(rule.level,
				fmt.Sprintf("topic %s has %s=%s, so Kafka may drop changes before they are applied, and tables would reload", name, rule.key, settings[rule.key]),
				fmt.Sprintf("kafka-configs.sh --bootstrap-server %s --alter --topic %s --add-config %s=%s", s.config.Brokers[0], name, rule.key, want)))
		}
	}
	return findings
}

func (s *Store) checkCreatable(ctx context.Context, name string, partitions int32) change.Finding {
	responses, err := s.admin.ValidateCreateTopics(ctx, partitions, -1, topicSettings, name)
	if response := responses[name]; err == nil {
		err = explained(response.Err, response.ErrMessage)
	}
	if err != nil {
		return finding(change.Unmet, fmt.Sprintf("cannot create topic %s: %v", name, err), "allow this client to create it, or create it with cleanup.policy=delete and retention.ms=-1")
	}
	return finding(change.Met, "topic "+name+" can be created", "")
}
