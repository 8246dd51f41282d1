package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	_ "github.com/apache/iceberg-go/io/gocloud/azure" // abfs, abfss, wasb, wasbs
	"github.com/apache/iceberg-go/io/gocloud/blobfs"
	_ "github.com/apache/iceberg-go/io/gocloud/gcs" // gs
	_ "github.com/apache/iceberg-go/io/gocloud/s3"  // s3, s3a, s3n
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

const contentType = "application/octet-stream"

// bucket is a client that iceberg-go has set up. Its own file IO goes unused:
// that keeps one context and one set of keys for life, and buffers uploads in memory.
type bucket struct {
	*blob.Bucket
	name       string
	properties iceberg.Properties
	// s3 is nil in other stores.
	s3 *s3.Client
}

// buckets lets tables that have the same keys share connections.
type buckets struct {
	mu     sync.Mutex
	latest map[string]*bucket
}

// splitLocation takes a key literally, as other engines do.
func splitLocation(location string) (root, key string) {
	scheme, rest, _ := strings.Cut(location, "://")
	authority, key, _ := strings.Cut(rest, "/")
	return scheme + "://" + authority + "/", key
}

// open dials unless the latest client for root has the same properties.
func (b *buckets) open(root string, properties iceberg.Properties, dial func(string, iceberg.Properties) (*bucket, error)) (*bucket, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if known := b.latest[root]; known != nil && maps.Equal(known.properties, properties) {
		return known, nil
	}
	opened, err := dial(root, properties)
	if err != nil {
		return nil, err
	}
	if b.latest == nil {
		b.latest = map[string]*bucket{}
	}
	b.latest[root] = opened
	return opened, nil
}

func (b *buckets) dial(root string, properties iceberg.Properties) (*bucket, error) {
	return b.open(root, properties, dialBucket)
}

func dialBucket(root string, properties iceberg.Properties) (*bucket, error) {
	// Token sources keep this context for as long as the client lives.
	files, err := iceio.LoadFS(context.Background(), properties, root)
	blobs, ok := files.(*blobfs.FileIO)
	if errors.Is(err, iceio.ErrIOSchemeNotFound) || err == nil && !ok {
		return nil, errors.New("this is no known store; use s3://, gs://, abfss:// or a local path")
	}
	if err != nil {
		return nil, err
	}
	_, authority, _ := strings.Cut(root, "://")
	opened := &bucket{Bucket: blobs.Bucket, name: strings.TrimSuffix(authority, "/"), properties: properties}
	opened.As(&opened.s3)
	return opened, nil
}

// put stores an object whole or not at all.
func (b *bucket) put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	// One request needs no buffer, is authorised once, and leaves no parts
	// behind when the daemon is killed.
	const largestPut = 5 << 30
	if b.s3 != nil && size <= largestPut {
		_, err := b.s3.PutObject(ctx, b.putInput(key, content, size))
		return err
	}
	const largestPart = 8 << 20
	return b.Upload(ctx, key, content, &blob.WriterOptions{
		ContentType: contentType, BufferSize: int(min(size+1, largestPart)), MaxConcurrency: 1,
	})
}

func (b *bucket) putInput(key string, content io.ReadSeeker, size int64) *s3.PutObjectInput {
	input := &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: content, ContentLength: &size, ContentType: new(contentType)}
	input.ServerSideEncryption = map[string]s3types.ServerSideEncryption{
		"s3":       s3types.ServerSideEncryptionAes256,
		"kms":      s3types.ServerSideEncryptionAwsKms,
		"dsse-kms": s3types.ServerSideEncryptionAwsKmsDsse,
	}[b.properties["s3.sse.type"]]
	if id := b.properties["s3.sse.key"]; id != "" && strings.HasSuffix(b.properties["s3.sse.type"], "kms") {
		input.SSEKMSKeyId = &id
	}
	return input
}

func (b *bucket) remove(ctx context.Context, key string) error {
	if b.s3 == nil {
		return b.Delete(ctx, key)
	}
	// Delete would spend a request on asking whether the object exists.
	_, err := b.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	return err
}

// probeWrite offers S3 an object with a wrong checksum. S3 judges the sender
// first, so a complaint about the checksum shows the right to write.
func (b *bucket) probeWrite(ctx context.Context, key string) error {
	input := b.putInput(key, strings.NewReader("x"), 1)
	input.ContentMD5 = new("AAAAAAAAAAAAAAAAAAAAAA==")
	_, err := b.s3.PutObject(ctx, input, func(o *s3.Options) { o.RetryMaxAttempts = 1 })
	if err == nil {
		return b.remove(ctx, key) // this store ignores checksums
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && strings.HasSuffix(refusal.ErrorCode(), "Digest") {
		return nil
	}
	return fmt.Errorf("write: %w", err)
}

// isMissing asks S3's errors for their status, because gocloud takes any of
// them whose text holds "301", say in a request id, for a missing object.
func isMissing(err error) bool {
	if _, fromS3 := errors.AsType[*smithy.OperationError](err); !fromS3 {
		return gcerrors.Code(err) == gcerrors.NotFound
	}
	var response interface{ HTTPStatusCode() int }
	return errors.As(err, &response) && response.HTTPStatusCode() == http.StatusNotFound
}
