package config

import (
	"strings"
	"testing"
)

func TestContradictoryKafkaSettingsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for settings, want := range map[string]string{
		"kafka-password: hunter2":                          "need --kafka-sasl",
		"kafka-sasl: plain\nkafka-password: hunter2":       "needs --kafka-user",
		"kafka-sasl: password hunter2":                     "scram-sha-512",
		"kafka-sasl: oauthbearer":                          "one of --kafka-token-url",
		"kafka-sasl: AWS_MSK_IAM\nkafka-tls: off":          "need TLS",
		"kafka-token-file: token":                          "--kafka-sasl oauthbearer",
		"kafka-token-url: https://a:hunter2@127.0.0.1/":    "without credentials",
		"kafka-token-extensions: hunter2":                  "name=value",
		"kafka-key: '-----BEGIN PRIVATE KEY----- hunter2'": "not its content",
		"kafka-key: key.pem":                               "needs --kafka-cert",
		"kafka-prefix: a/b":                                "a prefix for topics",
		"kafka-replicas: 2\nkafka-min-insync-replicas: 3":  "nothing could be written",
	} {
		_, err := Load(given(t, AddFlags, "source: postgres://\nkafka: 127.0.0.1:1\n"+settings))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want %q", settings, err, want)
		}
	}
}
