package config

import (
	"errors"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/berglift/berglift/buffer/kafka"
)

var kafkaSettings = []setting[Config]{
	{
		name: "kafka-prefix", fallback: kafka.DefaultPrefix, usage: "`text` that starts the names of the topics and the transactional id",
		one: func(c *Config, s string) (err error) { c.cluster.Prefix, err = parseTopicPrefix(s); return err },
	},
	{
		name: "kafka-tls", usage: "whether to use TLS: `on` or off (default on with --kafka-ca, --kafka-cert or --kafka-sasl)",
		one: func(c *Config, s string) error { on, err := parseSwitch(s); c.cluster.TLS.Enabled = &on; return err },
	},
	{
		name: "kafka-ca", usage: "PEM `file` of the authorities that vouch for the brokers (default the system's)",
		one: func(c *Config, s string) (err error) { c.cluster.TLS.CA, err = parsePEMPath(s); return err },
	},
	{
		name: "kafka-cert", usage: "PEM `file` of the client's certificate, for mutual TLS",
		one: func(c *Config, s string) (err error) { c.cluster.TLS.Cert, err = parsePEMPath(s); return err },
	},
	{
		name: "kafka-key", usage: "PEM `file` of that certificate's key (default --kafka-cert)",
		one: func(c *Config, s string) (err error) { c.cluster.TLS.Key, err = parsePEMPath(s); return err },
	},
	{
		name: "kafka-sasl", usage: "SASL `mechanism`: plain, scram-sha-256, scram-sha-512, oauthbearer or aws-msk-iam",
		one: func(c *Config, s string) (err error) { c.cluster.SASL.Mechanism, err = parseMechanism(s); return err },
	},
	{
		name: "kafka-user", usage: "SASL user's `name`, or the OAuth client's id",
		one: func(c *Config, s string) error { c.cluster.SASL.User = s; return nil },
	},
	{
		name: "kafka-password", usage: "its `secret`; prefer BERGLIFT_KAFKA_PASSWORD, since others can read a command line",
		one: func(c *Config, s string) error { c.cluster.SASL.Password = s; return nil },
	},
	{
		name: "kafka-token-url", usage: "`URL` that gives OAuth tokens for the client's id and secret",
		one: func(c *Config, s string) (err error) { c.cluster.SASL.TokenURL, err = parseTokenURL(s); return err },
	},
	{
		name: "kafka-token-scopes", usage: "OAuth `scopes` to ask that URL for",
		list: func(c *Config, s []string) error { c.cluster.SASL.Scopes = s; return nil },
	},
	{
		name: "kafka-token-file", usage: "`file` with an OAuth token that something else renews",
		one: func(c *Config, s string) error { c.cluster.SASL.TokenFile = s; return nil },
	},
	{
		name: "kafka-token-extensions", usage: "SASL extensions to send with a token, as `name=value,...`",
		list: func(c *Config, s []string) (err error) {
			c.cluster.SASL.Extensions, err = parseExtensions(s)
			return err
		},
	},
	{
		name: "kafka-replicas", usage: "replication `factor` of new topics (default 3, or as many as there are brokers)",
		one: func(c *Config, s string) (err error) { c.cluster.Replicas, err = parseReplicas(s); return err },
	},
	{
		name: "kafka-min-insync-replicas", usage: "`replicas` that must have a record, in new topics (default 2 of 3)",
		one: func(c *Config, s string) (err error) { c.cluster.MinInSync, err = parseReplicas(s); return err },
	},
	{
		name: "kafka-retention", usage: "`duration` for which new topics keep a record, where trimming is not allowed (default no limit)",
		one: func(c *Config, s string) (err error) { c.cluster.Retention, err = parseInterval(s); return err },
	},
}

// KafkaConfig says where the buffer of the named pipeline is.
func (c Config) KafkaConfig(pipeline string) kafka.Config {
	cluster := c.cluster
	cluster.Brokers, cluster.Name = c.Kafka, pipeline
	return cluster
}

// validateKafka lets an empty --kafka undo all of a file's Kafka settings.
func (c Config) validateKafka() error {
	if len(c.Kafka) == 0 {
		return nil
	}
	return c.KafkaConfig(c.Name).Validate()
}

var topicPrefix = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

func parseTopicPrefix(text string) (string, error) {
	if !topicPrefix.MatchString(text) {
		return "", badValue(text, "a prefix for topics: a letter or digit, then up to 99 of those, dots, dashes and underscores")
	}
	return text, nil
}

// parsePEMPath keeps a key that was given in place of its file out of errors.
func parsePEMPath(text string) (string, error) {
	const longestPath = 200
	if strings.Contains(text, "-----") || strings.Contains(text, "\n") || len(text) > longestPath && !strings.Contains(text, ".") {
		return "", errors.New("give the path of a PEM file, not its content")
	}
	return text, nil
}

func parseMechanism(text string) (kafka.Mechanism, error) {
	mechanism := kafka.Mechanism(strings.ReplaceAll(strings.ToLower(text), "_", "-"))
	if !slices.Contains([]kafka.Mechanism{kafka.Plain, kafka.Scram256, kafka.Scram512, kafka.OAuthBearer, kafka.MSKIAM}, mechanism) {
		// The value may be a JAAS line, with a password in it.
		return "", errors.New("use plain, scram-sha-256, scram-sha-512, oauthbearer or aws-msk-iam")
	}
	return mechanism, nil
}

func parseTokenURL(text string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return "", errors.New("give an http(s):// URL without credentials; those go in kafka-user and kafka-password")
	}
	return text, nil
}

func parseExtensions(items []string) (map[string]string, error) {
	extensions := map[string]string{}
	for _, item := range items {
		name, value, _ := strings.Cut(item, "=")
		if name == "" || value == "" {
			return nil, errors.New("write each extension as name=value")
		}
		extensions[name] = value
	}
	return extensions, nil
}

func parseReplicas(text string) (int, error) {
	count, err := parseCount[int](text, 1)
	if count > math.MaxInt16 {
		return 0, badValue(text, "a number of replicas, such as 3")
	}
	return count, err
}
