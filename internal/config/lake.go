package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// As in location.go, no error here repeats a value.

var glueCatalog = regexp.MustCompile(`^(?i:glue)://([\w:/-]*)$`)

func parseCatalog(text string) (string, error) {
	switch scheme := schemeOf(text); scheme {
	case "", "file":
		return parseLocal(text)
	case "sqlite":
		return parseSQLite(text[len("sqlite:"):])
	case "http", "https", "thrift":
		return parseService(scheme, text)
	case "postgres", "postgresql":
		return normaliseURL(scheme, text)
	case "glue":
		if match := glueCatalog.FindStringSubmatch(text); match != nil {
			return "glue://" + match[1], nil
		}
		return "", errors.New("expected glue:// or glue://ACCOUNT; give the region and keys with --catalog-property")
	}
	return "", errors.New("expected a path, or a sqlite://, postgres://, http(s)://, glue:// or thrift:// URL")
}

func parseService(scheme, text string) (string, error) {
	if parsed, err := url.Parse(text); err != nil || parsed.Host == "" {
		return "", errMalformedURL
	}
	return normaliseURL(scheme, text)
}

var (
	bucketLocation    = regexp.MustCompile(`^://[\w.-]+(/[^?#%\s]*)?$`)
	containerLocation = regexp.MustCompile(`^://[\w-]+@[\w.-]+(/[^?#%\s]*)?$`)
)

// parseWarehouse leaves alone what a REST catalog may know as a name or an ARN.
func parseWarehouse(text, catalog string) (string, error) {
	scheme := schemeOf(text)
	form, example := bucketLocation, "bucket"
	switch scheme {
	case "", "file":
		if scheme == "" && strings.HasPrefix(catalog, "http") && !strings.ContainsAny(text[:1], "/.~") {
			return text, nil
		}
		return parseLocal(text)
	case "s3", "s3a", "s3n", "gs":
	case "abfs", "abfss", "wasb", "wasbs":
		form, example = containerLocation, "container@account.dfs.core.windows.net"
	default:
		return "", errors.New("expected a local path, or an s3://, gs:// or abfss:// location")
	}
	if rest := text[len(scheme):]; form.MatchString(rest) {
		return scheme + rest, nil
	}
	return "", fmt.Errorf("expected %s://%s/folder, without spaces, ? # or %%; give the endpoint and keys with --catalog-property", scheme, example)
}
