package config

import (
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestSourcesKeepTheirPasswordForTheDriver(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://u:p@ss@h/d":                    "p@ss",
		"POSTGRESQL://u:a%2Fb:c@h:5432/d":          "a/b:c",
		"postgres://u:p@a:1,b:2/d?sslmode=disable": "p",
		"postgres://u:p@[::1]:5432/d":              "p",
		"postgres:///d?host=/tmp&password=a@b":     "a@b",
	} {
		source, err := parseSource(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if parsed, err := pgconn.ParseConfig(source); err != nil || parsed.Password != want {
			t.Errorf("%s became %s: %v", text, source, err)
		}
	}
}

func TestCatalogsAreNormalised(t *testing.T) {
	relative, err := filepath.Abs("c.db")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"c.db":                       relative,
		"sqlite://c.db":              relative,
		"sqlite:///srv/c.db":         "/srv/c.db",
		"sqlite:////srv/c.db":        "/srv/c.db",
		"file:///srv/my%20c.db":      "/srv/my c.db",
		"https://example.com:8181/a": "https://example.com:8181/a",
	} {
		if got, err := parseCatalog(text); got != want {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func TestRedactHidesOnlyPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"dial postgres://u:p@s/s@h/d failed":   "dial postgres://u:xxxxx@h/d failed",
		"postgres://h/d?password=p&sslmode=x":  "postgres://h/d?password=xxxxx&sslmode=x",
		`host=h password='a \' b' user=u`:      "host=h password=xxxxx user=u",
		"postgres://u@h:5432/d as me@example":  "postgres://u@h:5432/d as me@example",
		"password authentication failed for u": "password authentication failed for u",
	} {
		if got := Redact(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
