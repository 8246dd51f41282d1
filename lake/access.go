package lake

import (
	"cmp"
	"maps"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/rest"
	iceio "github.com/apache/iceberg-go/io"
)

// access is what opens the stores of a table.
type access struct {
	properties iceberg.Properties
	// vended holds keys that a catalog has limited to some locations.
	vended []rest.StorageCredential
	issued time.Time
}

// propertiesFor gives the properties of the store that holds location.
func (a access) propertiesFor(location string) iceberg.Properties {
	var best rest.StorageCredential
	for _, credential := range a.vended {
		if strings.HasPrefix(location, credential.Prefix) && len(credential.Prefix) >= len(best.Prefix) {
			best = credential
		}
	}
	properties := withDefaults(overlay(a.properties, best.Config))
	maps.DeleteFunc(properties, func(key, _ string) bool {
		family, _, _ := strings.Cut(key, ".")
		return family != "s3" && family != "gcs" && family != "adls" && family != "client"
	})
	return properties
}

// expiry is when the first key lapses. It is zero if none says so.
func (a access) expiry() (first time.Time) {
	sets := []iceberg.Properties{a.properties}
	for _, credential := range a.vended {
		sets = append(sets, credential.Config)
	}
	for _, properties := range sets {
		for key, value := range properties {
			ms, _ := strconv.ParseInt(value, 10, 64)
			if ms <= 0 || !strings.Contains(key, "expires-at") && key != "expiration-time" {
				continue
			}
			if at := time.UnixMilli(ms); first.IsZero() || at.Before(first) {
				first = at
			}
		}
	}
	return first
}

// renewal leaves half of the keys' life for a slow request or a wrong clock.
func (a access) renewal() time.Time {
	expiry := a.expiry()
	if expiry.IsZero() {
		return expiry
	}
	return a.issued.Add(max(expiry.Sub(a.issued)/2, time.Second))
}

// overlay merges layers, of which the last wins. A session token belongs to
// its access key, and goes with it.
func overlay(layers ...iceberg.Properties) iceberg.Properties {
	merged := iceberg.Properties{}
	for _, layer := range layers {
		if layer[iceio.S3AccessKeyID] != "" {
			delete(merged, iceio.S3SessionToken)
		}
		maps.Copy(merged, layer)
	}
	return merged
}

// withDefaults lets iceberg-go understand properties written for other engines.
func withDefaults(given iceberg.Properties) iceberg.Properties {
	defaults := iceberg.Properties{}
	if pathStyle, err := strconv.ParseBool(given["s3.path-style-access"]); err == nil {
		defaults[iceio.S3ForceVirtualAddressing] = strconv.FormatBool(!pathStyle)
	}
	region := cmp.Or(given[signingRegionProperty], given[glueRegionProperty])
	if given[iceio.S3EndpointURL] != "" {
		// Most compatible stores ignore the region, but a signature needs one.
		region = cmp.Or(region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1")
	}
	if region != "" {
		defaults[iceio.S3ClientRegion] = region
	}
	return overlay(defaults, given)
}
