package testbed

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

var signatureScope = regexp.MustCompile(`Credential=[^/]+/\d+/[^/]+/([^/]+)/aws4_request, SignedHeaders=([^,]+)`)

// isSigned computes a request's SigV4 signature again, with the gateway's keys
// and region. It leaves the body readable.
func isSigned(r *http.Request) bool {
	scope := signatureScope.FindStringSubmatch(r.Header.Get("Authorization"))
	at, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	if scope == nil || err != nil {
		return false
	}
	body, _ := io.ReadAll(r.Body) // a short body fails the comparison
	r.Body = io.NopCloser(bytes.NewReader(body))
	again := r.Clone(r.Context())
	again.Header = http.Header{}
	for name := range strings.SplitSeq(scope[2], ";") {
		if name != "host" {
			again.Header.Set(name, r.Header.Get(name))
		}
	}
	hash := sha256.Sum256(body)
	keys := aws.Credentials{AccessKeyID: GatewayAccessKey, SecretAccessKey: GatewaySecretKey}
	err = v4.NewSigner().SignHTTP(r.Context(), keys, again, hex.EncodeToString(hash[:]), scope[1], Region, at)
	return err == nil && again.Header.Get("Authorization") == r.Header.Get("Authorization")
}
