package kafka

import (
	"regexp"
	"strings"
	"testing"
)

func TestNamesAreLegalAndDistinct(t *testing.T) {
	if got := namesFor("", "shop").frames; got != "berglift.shop.frames" {
		t.Errorf("a plain name became %s", got)
	}
	legal := regexp.MustCompile(`^[a-z0-9.-]{1,249}$`)
	long := strings.Repeat("x", 300)
	seen := map[string]string{}
	for _, pipeline := range []string{"", "shop", "Shop", "a-b", "a.b", "a_b", "a b", "a/b", "店", "舗", "\xff", long, long + "y"} {
		n := namesFor("", pipeline)
		for _, name := range []string{n.frames, n.marks} {
			if other, taken := seen[name]; taken || !legal.MatchString(name) {
				t.Errorf("%q gives %s, which is illegal or also %q's", pipeline, name, other)
			}
			seen[name] = pipeline
		}
	}
}
