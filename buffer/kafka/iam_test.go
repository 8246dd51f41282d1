package kafka

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	bt "github.com/berglift/berglift/buffer/buffertest"
)

// noAWS leaves the credential chain nothing but the variables that a test sets.
func noAWS(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "none"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "none"))
}

// fakeMSK accepts every IAM login, and reports it.
func fakeMSK(t *testing.T) (Config, <-chan []byte) {
	pair, err := TLS{Cert: filepath.Join(filepath.Dir(broker.Guard.CA), "broker.pem")}.certificate()
	bt.Must(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{*pair}})
	bt.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	logins := make(chan []byte, 16)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serveMSK(conn, logins)
		}
	}()
	return Config{Brokers: []string{listener.Addr().String()}, TLS: TLS{CA: broker.Guard.CA}, SASL: SASL{Mechanism: MSKIAM}}, logins
}

func serveMSK(conn net.Conn, logins chan<- []byte) {
	defer conn.Close()
	for {
		var size int32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		packet := make([]byte, size)
		if _, err := io.ReadFull(conn, packet); err != nil {
			return
		}
		r := kbin.Reader{Src: packet}
		key, version, correlation, _ := r.Int16(), r.Int16(), r.Int32(), r.NullableString()
		response := kmsg.ResponseForKey(key)
		response.SetVersion(version)
		switch response := response.(type) {
		case *kmsg.ApiVersionsResponse:
			for _, key := range []kmsg.Key{kmsg.Metadata, kmsg.SASLHandshake, kmsg.SASLAuthenticate} {
				response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: 1})
			}
		case *kmsg.SASLHandshakeResponse:
			if r.String() != "AWS_MSK_IAM" {
				response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
			}
		case *kmsg.SASLAuthenticateResponse:
			logins <- r.Bytes()
			response.SASLAuthBytes = []byte(`{"version":"2020_10_22"}`)
		}
		body := response.AppendTo(kbin.AppendInt32(nil, correlation))
		_, _ = conn.Write(kbin.AppendBytes(nil, body))
	}
}

func TestIAMLoginIsSignedAsTheAWSSDKWouldSignIt(t *testing.T) {
	noAWS(t)
	config, logins := fakeMSK(t)
	_, err := connect(t.Context(), config)
	bt.Is(t, err, ErrUnusable)
	contains(t, err.Error(), "provide AWS credentials")

	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", tempFile(t, "[default]\naws_access_key_id=id\naws_secret_access_key=dummy\naws_session_token=a+token\n"))
	s, err := connect(t.Context(), config)
	bt.Must(t, err)
	s.close()
	var login map[string]string
	bt.Must(t, json.Unmarshal(<-logins, &login))

	at, err := time.Parse("20060102T150405Z", login["x-amz-date"])
	bt.Must(t, err)
	request, err := http.NewRequest(http.MethodGet, "https://127.0.0.1/?Action=kafka-cluster:Connect&X-Amz-Expires=900", nil)
	bt.Must(t, err)
	signed, _, err := v4.NewSigner().PresignHTTP(t.Context(), aws.Credentials{AccessKeyID: "id", SecretAccessKey: "dummy", SessionToken: "a+token"},
		request, fmt.Sprintf("%x", sha256.Sum256(nil)), "kafka-cluster", "eu-west-1", at)
	bt.Must(t, err)
	want, err := url.Parse(signed)
	bt.Must(t, err)
	bt.Equal(t, "signature", login["x-amz-signature"], want.Query().Get("X-Amz-Signature"))
}
