package slug_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/berglift/berglift/internal/slug"
)

func TestSafeNameStaysAsItIs(t *testing.T) {
	if got := slug.Make("order_items_2", 13); got != "order_items_2" {
		t.Errorf("got %q", got)
	}
}

func TestSlugsAreSafeShortAndDistinct(t *testing.T) {
	safe, long := regexp.MustCompile(`^[a-z0-9_]{1,20}$`), strings.Repeat("x", 20)
	names := map[string]string{}
	for _, name := range []string{"", "_", ".", "..", "a_b", "a-b", "a/b", "a b", "A_b", "é", "è", "\x00", "\xff", long, long + "1", long + "2"} {
		made := slug.Make(name, 20)
		if !safe.MatchString(made) {
			t.Errorf("%q gives %q", name, made)
		}
		if other, taken := names[made]; taken {
			t.Errorf("%q and %q both give %q", other, name, made)
		}
		names[made] = name
	}
}

// Slots and directories carry slugs, so a new spelling would orphan them.
func TestSlugsAreStable(t *testing.T) {
	if got, want := slug.Make("My Shop", 63), "my_shop_b14e767036cc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
