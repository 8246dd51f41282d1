package lake

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// shortestSecret spares values such as "true", which any message may hold.
const shortestSecret = 6

var sasSignature = regexp.MustCompile(`\bsig=[^&\s"]+`)

// concealed is an error whose text holds no property's value.
type concealed struct {
	text  string
	cause error
}

func (c concealed) Error() string { return c.text }
func (c concealed) Unwrap() error { return c.cause }

// conceal writes <key> wherever a library or a server has quoted a value.
func conceal(err error, properties map[string]string) error {
	if err == nil {
		return nil
	}
	keys := map[string]string{}
	for key, value := range properties {
		keys[value] = key
	}
	if _, secret, found := strings.Cut(properties[credentialProperty], ":"); found {
		keys[secret] = credentialProperty
	}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(keys), func(a, b string) int { return len(b) - len(a) }) {
		if len(value) >= shortestSecret {
			pairs = append(pairs, value, "<"+keys[value]+">")
		}
	}
	text := strings.NewReplacer(pairs...).Replace(err.Error())
	return concealed{sasSignature.ReplaceAllString(text, "sig=xxxxx"), err}
}
