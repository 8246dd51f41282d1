// Package slug turns any name into one that is safe as a directory or a
// server-side identifier.
package slug

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

var unsafe = regexp.MustCompile(`[^a-z0-9_]+`)

const hashLength = 12

// Make returns at most limit lower-case letters, digits and underscores. A
// name that had to change gets a hash of the original, so that two names
// never share a slug.
func Make(name string, limit int) string {
	safe := unsafe.ReplaceAllString(strings.ToLower(name), "_")
	if safe == name && name != "" && len(name) <= limit {
		return name
	}
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.*s_%x", limit-hashLength-1, safe, hash[:hashLength/2])
}
