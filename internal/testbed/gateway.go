package testbed

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The credentials that a Gateway takes. Every secret that it takes or issues
// holds SecretMark.
const (
	SecretMark        = "hush-"
	GatewayToken      = SecretMark + "static,token"
	GatewayCredential = "client:" + SecretMark + "client,secret"
	GatewayAccessKey  = "signer"
	GatewaySecretKey  = SecretMark + "signing-key"
)

// GatewayOptions describes a Gateway.
type GatewayOptions struct {
	Catalog *JavaCatalog
	Store   *SeaweedFS
	// TokenLife and KeyLife are how long OAuth2 tokens and storage keys last.
	TokenLife, KeyLife time.Duration
	// KeysInConfig vends keys as older catalogs do, without storage-credentials.
	KeysInConfig bool
	// Refusal is the status for a bad token or signature.
	Refusal int
}

// Gateway guards a catalog and a store, vends keys, and counts requests. It
// takes a bearer token, OAuth2 client credentials or SigV4.
type Gateway struct {
	options        GatewayOptions
	catalog, store *httptest.Server

	mu           sync.Mutex
	tokens, keys map[string]time.Time
	counts       map[string]int
	holdUpload   bool
}

// StartGateway listens on loopback.
func StartGateway(options GatewayOptions) *Gateway {
	g := &Gateway{options: options, tokens: map[string]time.Time{}, keys: map[string]time.Time{}, counts: map[string]int{}}
	g.store = httptest.NewServer(http.HandlerFunc(g.serveStore))
	g.catalog = httptest.NewServer(http.HandlerFunc(g.serveCatalog))
	return g
}

// URL is what --catalog takes.
func (g *Gateway) URL() string { return g.catalog.URL }

// Close stops both servers.
func (g *Gateway) Close() {
	g.catalog.Close()
	g.store.Close()
}

// RevokeTokens ends all OAuth2 tokens before their time.
func (g *Gateway) RevokeTokens() { g.locked(func() { clear(g.tokens) }) }

// HoldUpload makes the next upload of a Parquet file last until its key has lapsed.
func (g *Gateway) HoldUpload() { g.locked(func() { g.holdUpload = true }) }

// TakeCounts returns the requests since the last call, as "catalog POST",
// "store PUT" and so on, with "catalog refused" and "store refused".
func (g *Gateway) TakeCounts() (counts map[string]int) {
	g.locked(func() {
		counts = maps.Clone(g.counts)
		clear(g.counts)
	})
	return counts
}

func (g *Gateway) locked(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

func (g *Gateway) count(what string) { g.locked(func() { g.counts[what]++ }) }

func (g *Gateway) issue(into map[string]time.Time, life time.Duration) (secret string, expiry time.Time) {
	secret, expiry = SecretMark+rand.Text(), time.Now().Add(life)
	g.locked(func() { into[secret] = expiry })
	return secret, expiry
}

func (g *Gateway) remaining(among map[string]time.Time, secret string) (left time.Duration) {
	g.locked(func() { left = time.Until(among[secret]) })
	return left
}

func (g *Gateway) serveCatalog(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v1/oauth/tokens" {
		g.serveToken(w, r)
		return
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if token != GatewayToken && g.remaining(g.tokens, token) <= 0 && !isSigned(r) {
		g.count("catalog refused")
		message := "refused"
		if strings.Contains(token, "wrong") {
			message += " " + token // as careless servers do
		}
		failure(g.options.Refusal, message).send(w)
		return
	}
	g.count("catalog " + r.Method)
	proxy := forwardTo(g.options.Catalog.URL(), func(*http.Request) {})
	if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/tables/") {
		proxy.ModifyResponse = g.vend
	}
	proxy.ServeHTTP(w, r)
}

func (g *Gateway) serveToken(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("client_id")+":"+r.FormValue("client_secret") != GatewayCredential {
		answer{http.StatusUnauthorized, []byte(`{"error": "invalid_client"}`)}.send(w)
		return
	}
	g.count("catalog token")
	token, _ := g.issue(g.tokens, g.options.TokenLife)
	answer{http.StatusOK, fmt.Appendf(nil, `{"access_token": %q, "token_type": "bearer", "expires_in": %.0f}`, token, g.options.TokenLife.Seconds())}.send(w)
}

func (g *Gateway) vend(response *http.Response) error {
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return err
	}
	token, expiry := g.issue(g.keys, g.options.KeyLife)
	keys := fmt.Sprintf(`{"s3.endpoint": %q, "s3.access-key-id": "vended", "s3.secret-access-key": %q, "s3.session-token": %[2]q, "s3.session-token-expires-at-ms": "%d"}`,
		g.store.URL, token, expiry.UnixMilli())
	if g.options.KeysInConfig {
		fields["config"] = json.RawMessage(keys)
	} else {
		fields["storage-credentials"] = json.RawMessage(`[{"prefix": "s3://", "config": ` + keys + `}]`)
	}
	body, err = json.Marshal(fields)
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}

func (g *Gateway) serveStore(w http.ResponseWriter, r *http.Request) {
	token, hold := r.Header.Get("X-Amz-Security-Token"), false
	if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".parquet") {
		g.locked(func() { hold, g.holdUpload = g.holdUpload, false })
	}
	if hold {
		time.Sleep(g.remaining(g.keys, token))
	}
	if g.remaining(g.keys, token) <= 0 {
		g.count("store refused")
		http.Error(w, "<Error><Code>ExpiredToken</Code></Error>", http.StatusBadRequest)
		return
	}
	g.count("store " + r.Method)
	forwardTo(g.options.Store.Endpoint(), func(out *http.Request) { _ = g.options.Store.Sign(out) }).ServeHTTP(w, r)
}

func forwardTo(server string, edit func(*http.Request)) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = "http", strings.TrimPrefix(server, "http://"), ""
		r.Out.Header.Del("Authorization")
		edit(r.Out)
	}}
}
