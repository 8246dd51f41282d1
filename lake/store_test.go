package lake

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const someObject = "s3://bucket/file"

// storeOn returns a store whose S3 is serve, and the count of its requests.
func storeOn(t *testing.T, serve http.HandlerFunc) (*store, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		serve(w, r)
	}))
	t.Cleanup(server.Close)
	return newStore(t.Context(), Config{Spool: t.TempDir(), Properties: map[string]string{
		"s3.endpoint": server.URL, "s3.access-key-id": "test", "s3.secret-access-key": "test",
	}}, &buckets{}), &requests
}

func silence(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestSilentStoreTimesOut(t *testing.T) {
	files, _ := storeOn(t, silence)
	files.config.timeout = 100 * time.Millisecond
	_, opened := files.Open(someObject)
	for _, err := range []error{opened, files.WriteFile(someObject, []byte("x")), files.Remove(someObject), files.WalkDir(someObject, nil)} {
		if err == nil || !strings.Contains(err.Error(), "silent") || errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestSilentCatalogTimesOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(silence))
	defer server.Close()
	if err := New(Config{Catalog: server.URL, timeout: 100 * time.Millisecond}).Connect(t.Context()); err == nil {
		t.Error("connected")
	}
}

func TestAbandonedUploadLeavesNothing(t *testing.T) {
	files, requests := storeOn(t, silence)
	file, _ := files.Create(someObject)
	for range 5 {
		if _, err := file.Write(make([]byte, spoolBytes/2)); err != nil {
			t.Fatal(err)
		}
	}
	held := len(file.(*upload).memory)
	files.abandon(file, someObject)
	if left, _ := os.ReadDir(files.config.Spool); held > 0 || len(left) > 0 || requests.Load() > 0 {
		t.Errorf("%d bytes in memory, %d files and %d requests", held, len(left), requests.Load())
	}
}

func TestReadsTakeFewRequests(t *testing.T) {
	for size, want := range map[int]int64{5000: 1, fetchBytes: 1, 3*fetchBytes + 7: 3} {
		content := make([]byte, size)
		_, _ = rand.Read(content)
		files, requests := storeOn(t, func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		})
		file, err := files.Open(someObject)
		if err != nil {
			t.Fatal(err)
		}
		// The footer's length, the footer, and then all columns.
		for _, span := range [][2]int{{size - 8, size}, {size - 2000, size - 8}, {4, size - 2000}} {
			got := make([]byte, span[1]-span[0])
			if _, err := file.ReadAt(got, int64(span[0])); err != nil || !bytes.Equal(got, content[span[0]:span[1]]) {
				t.Fatalf("bytes %v of %d are wrong, with the error %v", span, size, err)
			}
		}
		if requests.Load() != want {
			t.Errorf("%d bytes took %d requests, want %d", size, requests.Load(), want)
		}
	}
}

func TestOnlyStatus404MeansMissing(t *testing.T) {
	for status, missing := range map[int]bool{http.StatusNotFound: true, http.StatusForbidden: false} {
		files, _ := storeOn(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Request-Id", "A301B")
			w.WriteHeader(status)
		})
		if _, err := files.Open(someObject); errors.Is(err, fs.ErrNotExist) != missing {
			t.Errorf("status %d gave %v", status, err)
		}
	}
}
