package kafka

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bt "github.com/berglift/berglift/buffer/buffertest"
	"github.com/berglift/berglift/internal/testbed"
)

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	bt.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// issuer is a token endpoint that repeats a wrong secret in its answer.
type issuer struct {
	url     string
	revoked atomic.Bool
}

func newIssuer(t *testing.T, life time.Duration) *issuer {
	i := &issuer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Connection", "close")
		if _, secret, _ := r.BasicAuth(); secret != testbed.KafkaPassword || i.revoked.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret+r.FormValue("client_secret"))
			return
		}
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":%.0f}`, testbed.UnsignedToken(life), life.Seconds())
	}))
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func mutual(c *Config) {
	g := broker.Guard
	c.Brokers, c.TLS, c.SASL = []string{g.MutualTLSAddr}, TLS{CA: g.CA, Cert: g.ClientCert, Key: g.ClientKey}, SASL{}
}

func TestEveryLoginWorksWithThePrintedACLs(t *testing.T) {
	t.Parallel()
	tokenFile := tempFile(t, testbed.UnsignedToken(time.Hour)+"\n")
	for name, edit := range map[string]func(*Config){
		"tls":           func(c *Config) { c.Brokers, c.SASL = []string{broker.Guard.TLSAddr}, SASL{} },
		"mutual tls":    mutual,
		"scram-sha-256": func(c *Config) { c.SASL.Mechanism = Scram256 },
		"scram-sha-512": func(c *Config) { c.SASL.Mechanism = Scram512 },
		"token file": func(c *Config) {
			c.SASL = SASL{Mechanism: OAuthBearer, TokenFile: tokenFile, Extensions: map[string]string{"pool": "a"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := guarded(t, Plain)
			edit(&s.config)
			s.grant(t)
			bt.Must(t, admit(t, s.config))
			bt.Must(t, s.use(t))
		})
	}
}

func TestWrongAccessNamesItsCause(t *testing.T) {
	t.Parallel()
	const wrong = "not-the-secret"
	g, endpoint, expired := broker.Guard, newIssuer(t, time.Hour).url, testbed.UnsignedToken(-time.Hour)
	for name, c := range map[string]struct {
		edit func(*Config)
		want string
	}{
		"plain password":    {func(c *Config) { c.SASL.Password = wrong }, "refused the credentials"},
		"scram password":    {func(c *Config) { c.SASL.Mechanism, c.SASL.Password = Scram512, wrong }, "refused the credentials"},
		"client secret":     {func(c *Config) { c.SASL.Mechanism, c.SASL.TokenURL, c.SASL.Password = OAuthBearer, endpoint, wrong }, "invalid_client"},
		"expired token":     {func(c *Config) { c.SASL = SASL{Mechanism: OAuthBearer, TokenFile: tempFile(t, expired)} }, "refused the credentials"},
		"token as the path": {func(c *Config) { c.SASL = SASL{Mechanism: OAuthBearer, TokenFile: expired} }, "--kafka-token-file"},
		"no login":          {func(c *Config) { c.SASL = SASL{} }, "set --kafka-sasl"},
		"needless login":    {func(c *Config) { c.Brokers = []string{g.TLSAddr} }, "expects no SASL"},
		"other authority":   {func(c *Config) { c.TLS.CA = g.ClientCert }, "set --kafka-ca"},
		"not an authority":  {func(c *Config) { c.TLS.CA = g.ClientKey }, "holds no certificate"},
		"no tls":            {func(c *Config) { c.TLS = TLS{Enabled: new(false)} }, "speaks TLS"},
		"needless tls":      {func(c *Config) { c.Brokers = []string{broker.Addr()} }, "does not speak TLS"},
		"no certificate":    {func(c *Config) { mutual(c); c.TLS.Cert, c.TLS.Key = "", "" }, "set --kafka-cert"},
		"other certificate": {func(c *Config) {
			mutual(c)
			c.TLS.Cert, c.TLS.Key = filepath.Join(filepath.Dir(g.CA), "broker.pem"), ""
		}, "set --kafka-cert"},
		"other key": {func(c *Config) { mutual(c); c.TLS.Cert = g.CA }, "does not match"},
	} {
		t.Run(name, func(t *testing.T) {
			config := guarded(t, Plain).config
			c.edit(&config)
			err := admit(t, config)
			bt.Is(t, err, ErrUnusable)
			contains(t, err.Error(), c.want)
			for _, secret := range []string{wrong, expired, testbed.KafkaPassword} {
				bt.Equal(t, "a secret is in "+err.Error(), strings.Contains(err.Error(), secret), false)
			}
		})
	}
}

func TestTokensAreRenewedUntilTheClientIsRevoked(t *testing.T) {
	t.Parallel()
	s, tokens := guarded(t, OAuthBearer), newIssuer(t, 5*time.Second)
	s.config.SASL.TokenURL = tokens.url
	s.grant(t)
	p := bt.Start(t, s)
	expiry := time.Now().Add(5 * time.Second)
	bt.Await(t, "the first token has expired", func() bool {
		p.Commit("1")
		return time.Now().After(expiry)
	})
	p.Append(0, "a")
	p.Commit("2")
	p.Expect(0, origin, "a")

	tokens.revoked.Store(true)
	var err error
	bt.Await(t, "the writer dies", func() bool {
		_, err = p.TryCommit("3")
		return err != nil
	})
	contains(t, err.Error(), "invalid_client")
}
