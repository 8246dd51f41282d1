package config

import (
	"testing"

	"github.com/berglift/berglift/change"
)

func TestPatternsMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, schema, table string
		match, literal         bool
	}{
		{"orders", "sales", "orders", true, true},
		{"orders", "public", "Orders", false, true},
		{"orders", "public", "orders_old", false, true},
		{"public.orders", "sales", "orders", false, true},
		{"public.*", "public", "a/b.c\nd", true, false},
		{"*.log_20??", "x", "log_2024", true, false},
		{"t[0-4]", "public", "t5", false, false},
		{"t[!0-4]", "public", "t5", true, false},
		{"a+(b)*", "public", "a+(b)", true, false},
		{"注?", "public", "注文", true, false},
		{`"a.b"`, "public", "a.b", true, true},
		{`"a.b"`, "a", "b", false, true},
		{`"a*"`, "public", "ab", false, true},
		{`"x,y".*`, "x,y", "t", true, false},
		{`"say ""hi"""`, "public", `say "hi"`, true, true},
		{`" padded "`, "public", " padded ", true, true},
	} {
		pattern, err := ParsePattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		again, err := ParsePattern(pattern.String())
		if err != nil {
			t.Fatal(err)
		}
		name := change.Name{Schema: c.schema, Table: c.table}
		for _, p := range []Pattern{pattern, again} {
			if p.Match(name) != c.match || p.Literal() != c.literal {
				t.Errorf("%s on %s: match %t, literal %t", p, name, p.Match(name), p.Literal())
			}
		}
	}
}

func TestMalformedPatternsAreRefused(t *testing.T) {
	for _, text := range []string{"", ".", "a.", ".a", "a.b.c", `"a`, `a"b"`, `""`, "t[", "t[]", "t[z-a]", "\xff*"} {
		if _, err := ParsePattern(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzNamesSurviveTheirText(f *testing.F) {
	f.Add("public", "orders")
	f.Add(`a."b`, ` c,* `)
	f.Add(`"`, `.`)
	f.Fuzz(func(t *testing.T, schema, table string) {
		name := change.Name{Schema: schema, Table: table}
		if got := ParseName(name.String()); got != name {
			t.Errorf("%#v came back as %#v", name, got)
		}
		if !AllTables.Match(name) {
			t.Errorf("* does not match %#v", name)
		}
	})
}
