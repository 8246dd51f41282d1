package lake

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// oneObject mocks a GCS bucket or an Azure container that holds only t/file.
type oneObject struct {
	mu      sync.Mutex
	content []byte
}

func (o *oneObject) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch query := r.URL.Query(); {
	case query.Get("uploadType") == "multipart":
		_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		parts := multipart.NewReader(r.Body, parameters["boundary"])
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			o.content, _ = io.ReadAll(part)
		}
		fmt.Fprintf(w, `{"name": "t/file", "crc32c": %q}`, castagnoli(o.content))
	case r.Method == http.MethodPut:
		if body, _ := io.ReadAll(r.Body); query.Get("comp") != "blocklist" {
			o.content = append(o.content, body...)
		}
		w.WriteHeader(http.StatusCreated)
	case r.Method == http.MethodDelete:
		o.content = nil
		w.WriteHeader(http.StatusAccepted)
	case query.Get("comp") == "list":
		fmt.Fprint(w, `<EnumerationResults><Blobs><Blob><Name>t/file</Name><Properties><Content-Length>1</Content-Length>`+
			`<Last-Modified>Mon, 02 Jan 2006 15:04:05 GMT</Last-Modified></Properties></Blob></Blobs></EnumerationResults>`)
	case query.Get("prefix") == "t/":
		fmt.Fprint(w, `{"items": [{"name": "t/file"}]}`)
	default:
		r.Header.Set("Range", r.Header.Get("Range")+r.Header.Get("X-Ms-Range"))
		http.ServeContent(w, r, "", time.Now(), bytes.NewReader(o.content))
	}
}

func castagnoli(content []byte) string {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	sum.Write(content)
	return base64.StdEncoding.EncodeToString(sum.Sum(nil))
}

func TestFilesInGCSAndAzureAreWrittenReadListedAndDeleted(t *testing.T) {
	for _, folder := range []string{"gs://bucket/t", "abfss://container@account.dfs.core.windows.net/t"} {
		t.Run(folder[:2], func(t *testing.T) {
			mock := &oneObject{}
			server := httptest.NewServer(mock)
			defer server.Close()
			// Google's client must look for neither its service nor credentials elsewhere.
			t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(server.URL, "http://"))
			t.Setenv("GCE_METADATA_HOST", strings.TrimPrefix(server.URL, "http://"))
			files := newStore(t.Context(), Config{Properties: map[string]string{
				"gcs.no-auth":                    "true",
				"adls.connection-string.account": "AccountName=account;AccountKey=a2V5;BlobEndpoint=" + server.URL,
			}}, &buckets{})

			location, content := folder+"/file", make([]byte, 2*fetchBytes+5)
			_, _ = rand.Read(content)
			if err := files.WriteFile(location, content); err != nil {
				t.Fatal(err)
			}
			file, err := files.Open(location)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(file); err != nil || !bytes.Equal(got, content) {
				t.Fatalf("read %d bytes, with the error %v", len(got), err)
			}
			var listed []string
			err = files.WalkDir(folder, func(location string, _ fs.DirEntry, _ error) error {
				listed = append(listed, location)
				return files.Remove(location)
			})
			mock.mu.Lock()
			defer mock.mu.Unlock()
			if err != nil || !slices.Equal(listed, []string{location}) || mock.content != nil {
				t.Errorf("listed %q and left %d bytes, with the error %v", listed, len(mock.content), err)
			}
		})
	}
}
