package kafka

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const tokenTimeout = 10 * time.Second

// errNoToken is a failure of the endpoint that may pass.
var errNoToken = errors.New("cannot get a token from --kafka-token-url")

// tokenSource is asked at each login, and brokers have a connection log in
// again before its token expires.
func tokenSource(login SASL) func(context.Context) (string, error) {
	if login.TokenFile != "" {
		return func(context.Context) (string, error) { return readToken(login.TokenFile) }
	}
	endpoint := &tokenEndpoint{client: clientcredentials.Config{
		ClientID: login.User, ClientSecret: login.Password, TokenURL: login.TokenURL, Scopes: login.Scopes,
	}}
	return endpoint.token
}

// readToken leaves the path out of its errors, since it may be a token itself.
func readToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%w: read --kafka-token-file: %w", ErrUnusable, errors.Unwrap(err))
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("%w: --kafka-token-file is empty: write a token to it", ErrUnusable)
	}
	return token, nil
}

// tokenEndpoint renews a token halfway through its life, and makes do with the
// old one while that fails. The cache of package oauth2 would keep a token that
// states no expiry for ever.
type tokenEndpoint struct {
	client clientcredentials.Config

	mu      sync.Mutex
	last    oauth2.Token
	renewAt time.Time
}

func (e *tokenEndpoint) token(ctx context.Context) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Now().Before(e.renewAt) {
		return e.last.AccessToken, nil
	}
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	fresh, err := e.client.Token(ctx)
	if err == nil {
		e.last, e.renewAt = *fresh, time.Now().Add(time.Until(fresh.Expiry)/2)
	} else if time.Now().Add(tokenTimeout).After(e.last.Expiry) {
		return "", tokenFailure(err)
	}
	return e.last.AccessToken, nil
}

// tokenFailure leaves out the URL and the answer's text: either may hold a secret.
func tokenFailure(err error) error {
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		return fmt.Errorf("%w: %s", errNoToken, err.Error())
	}
	status := answer.Response.StatusCode
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return fmt.Errorf("%w: HTTP status %d", errNoToken, status)
	}
	return fmt.Errorf("%w: --kafka-token-url refused to give a token (HTTP status %d, error %q): correct it, --kafka-user, --kafka-password or --kafka-token-scopes",
		ErrUnusable, status, answer.ErrorCode)
}

// subjectOf gives the sub claim of a JWT, or "" for any other token.
func subjectOf(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, _ := base64.RawURLEncoding.DecodeString(encoded)
	var claims struct{ Sub string }
	_ = json.Unmarshal(payload, &claims)
	return claims.Sub
}
