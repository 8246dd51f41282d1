package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// access is how the clients of one store connect. Its zero value is plain text
// with no login.
type access struct {
	tls  *tls.Config
	sasl sasl.Mechanism
	// token is set for OAuthBearer.
	token func(context.Context) (string, error)
}

func newAccess(ctx context.Context, config Config) (a access, err error) {
	if config.usesTLS() {
		if a.tls, err = config.TLS.load(); err != nil {
			return a, err
		}
	}
	switch login := config.SASL; login.Mechanism {
	case Plain:
		a.sasl = plain.Auth{User: login.User, Pass: login.Password}.AsMechanism()
	case Scram256:
		a.sasl = scram.Auth{User: login.User, Pass: login.Password}.AsSha256Mechanism()
	case Scram512:
		a.sasl = scram.Auth{User: login.User, Pass: login.Password}.AsSha512Mechanism()
	case OAuthBearer:
		a.token = tokenSource(login)
		a.sasl = oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			token, err := a.token(ctx)
			return oauth.Auth{Token: token, Extensions: login.Extensions}, err
		})
	case MSKIAM:
		a.sasl, err = newIAM(ctx)
	}
	return a, err
}

func (a access) newClient(brokers []string, options ...kgo.Opt) (*kgo.Client, error) {
	options = append(options,
		kgo.SeedBrokers(brokers...),
		kgo.ClientID("berglift"),
		kgo.DisableClientMetrics(),
		// The defaults would make each new partition or leader cost seconds.
		kgo.MetadataMinAge(100*time.Millisecond),
		kgo.RetryBackoffFn(func(fails int) time.Duration { return 10 * time.Millisecond << min(max(fails, 0), 6) }),
	)
	if a.tls != nil {
		options = append(options, kgo.DialTLSConfig(a.tls))
	}
	if a.sasl != nil {
		options = append(options, kgo.SASL(a.sasl))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("configure the Kafka client: %w", err)
	}
	return client, nil
}

func (t TLS) load() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		authorities, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fmt.Errorf("%w: read --kafka-ca: %w", ErrUnusable, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%w: --kafka-ca %s holds no certificate: give a PEM file", ErrUnusable, t.CA)
		}
	}
	if t.Cert == "" {
		return config, nil
	}
	// Reading the files for each connection takes up a renewed certificate.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return t.certificate() }
	_, err := t.certificate()
	return config, err
}

func (t TLS) certificate() (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(t.Cert, cmp.Or(t.Key, t.Cert))
	if err != nil {
		return nil, fmt.Errorf("%w: load --kafka-cert and --kafka-key, which must be unencrypted PEM files: %w", ErrUnusable, err)
	}
	if time.Now().After(pair.Leaf.NotAfter) {
		return nil, fmt.Errorf("%w: --kafka-cert expired on %s: renew it", ErrUnusable, pair.Leaf.NotAfter.Format(time.DateOnly))
	}
	return &pair, nil
}
