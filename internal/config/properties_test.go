package config

import (
	"maps"
	"testing"
)

func TestPropertiesMergeKeyByKey(t *testing.T) {
	flags := given(t, AddFlags, "source: postgres://\ncatalog-property:\n  a: file\n  b: file\n  c: file\n  gone: file",
		"--catalog-property", "c=x,y=z", "--catalog-property", "gone=")
	t.Setenv("BERGLIFT_CATALOG_PROPERTY", "b=1,2\nc=variable\n")
	if got := mustLoad(t, flags).CatalogProperties; !maps.Equal(got, map[string]string{"a": "file", "b": "1,2", "c": "x,y=z"}) {
		t.Errorf("got %v", got)
	}
}

func TestRESTWarehouseMayBeAName(t *testing.T) {
	for _, warehouse := range []string{"analytics", "arn:aws:s3tables:eu-west-1:1:bucket/b", "gs://b/w", "abfss://c@a.dfs.core.windows.net/w"} {
		flags := given(t, AddFlags, "source: postgres://\ncatalog: https://example.com", "--warehouse", warehouse)
		if got := mustLoad(t, flags).Warehouse; got != warehouse {
			t.Errorf("%s became %s", warehouse, got)
		}
	}
}
