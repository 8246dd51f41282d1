package kafka

import (
	"errors"
	"time"
)

// DefaultPrefix starts the names of topics and transactional ids.
const DefaultPrefix = "berglift."

// Config says where a pipeline's buffer is.
type Config struct {
	Brokers []string
	// Name is the pipeline's name, which may be any text.
	Name string
	// Prefix is empty for DefaultPrefix.
	Prefix string
	TLS    TLS
	SASL   SASL
	// Replicas, MinInSync and Retention are for topics that have to be created.
	// The first two are 0 to suit the cluster, and Retention is 0 for none.
	Replicas, MinInSync int
	Retention           time.Duration
}

// TLS names PEM files.
type TLS struct {
	// Enabled is nil to use TLS exactly when there are files or credentials.
	Enabled *bool
	// CA is empty for the system's authorities, and Key if Cert holds it too.
	CA, Cert, Key string
}

// Mechanism is a kind of SASL, as the settings spell it.
type Mechanism string

// The mechanisms.
const (
	Plain       Mechanism = "plain"
	Scram256    Mechanism = "scram-sha-256"
	Scram512    Mechanism = "scram-sha-512"
	OAuthBearer Mechanism = "oauthbearer"
	MSKIAM      Mechanism = "aws-msk-iam"
)

// SASL says how to log in.
type SASL struct {
	// Mechanism is empty for no login.
	Mechanism Mechanism
	// User and Password are the client's id and secret where there is a TokenURL.
	User, Password      string
	TokenURL, TokenFile string
	Scopes              []string
	Extensions          map[string]string
}

func (c Config) usesTLS() bool {
	if c.TLS.Enabled != nil {
		return *c.TLS.Enabled
	}
	return c.TLS.CA != "" || c.TLS.Cert != "" || c.SASL.Mechanism != ""
}

// Validate refuses settings that contradict one another, or would be ignored.
func (c Config) Validate() error {
	s := c.SASL
	hasLogin, hasBoth := s.User != "" || s.Password != "", s.User != "" && s.Password != ""
	byPassword := s.Mechanism == Plain || s.Mechanism == Scram256 || s.Mechanism == Scram512 || s.TokenURL != ""
	switch {
	case len(c.Brokers) == 0:
		return errors.New("no Kafka broker is configured: set --kafka to host:port")
	case c.TLS.Key != "" && c.TLS.Cert == "":
		return errors.New("--kafka-key needs --kafka-cert")
	case !c.usesTLS() && (c.TLS.CA != "" || c.TLS.Cert != "" || s.Mechanism == MSKIAM):
		return errors.New("--kafka-ca, --kafka-cert and aws-msk-iam need TLS: remove --kafka-tls off")
	case s.Mechanism != OAuthBearer && (s.TokenURL != "" || s.TokenFile != "" || len(s.Extensions) > 0):
		return errors.New("the --kafka-token-* settings need --kafka-sasl oauthbearer")
	case s.Mechanism == OAuthBearer && (s.TokenURL == "") == (s.TokenFile == ""):
		return errors.New("--kafka-sasl oauthbearer needs one of --kafka-token-url and --kafka-token-file")
	case len(s.Scopes) > 0 && s.TokenURL == "":
		return errors.New("--kafka-token-scopes needs --kafka-token-url")
	case byPassword && !hasBoth:
		return errors.New("--kafka-sasl " + string(s.Mechanism) + " needs --kafka-user and BERGLIFT_KAFKA_PASSWORD")
	case !byPassword && hasLogin:
		return errors.New("--kafka-user and --kafka-password need --kafka-sasl plain, scram-sha-256 or scram-sha-512, or --kafka-token-url")
	case c.Replicas > 0 && c.MinInSync > c.Replicas:
		return errors.New("--kafka-min-insync-replicas is above --kafka-replicas, so nothing could be written: lower it")
	}
	return nil
}
