package config

import (
	"fmt"
	"strings"
	"testing"
)

func withTable(settings string) string { return "source: postgres://\ntable:\n  t:\n    " + settings }

func TestLayoutIsReadAsPeopleWriteIt(t *testing.T) {
	for settings, want := range map[string]string{
		`partition: [day(at), "bucket(16, id)", region]`:             "public.t [day(at) bucket(16, id) region] []",
		`partition: [bucket(16, id), truncate(code, 4), Hours( a )]`: "public.t [bucket(16, id) truncate(4, code) hour(a)] []",
		`partition: void("a, (b"), "c""d"`:                           `public.t [void(a, (b) c"d] []`,
		`sort: [at DESC nulls first, id, b desc, '"x desc"']`:        "public.t [] [at desc nulls first id asc nulls first b desc nulls last x desc asc nulls first]",
		`target: u`:       "public.u [] []",
		`target: n."a.b"`: `n."a.b" [] []`,
	} {
		table := mustLoad(t, given(t, AddFlags, withTable(settings))).Table(public("t"))
		if got := fmt.Sprint(table.Target, table.Layout.Partition, table.Layout.Sort); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}

func TestMistakenTableSettingsNameTheirCause(t *testing.T) {
	for settings, want := range map[string]string{
		"partition: [dya(at)]":                   `line 4: partition: "dya(at)": unknown transform; the nearest valid name is "day"`,
		"partition: [bucket(id)]":                "write bucket(N, column)",
		"partition: [bucket(0, a)]":              "positive whole number",
		"partition: [day(at]":                    "parenthesis",
		"partition: [a, a]":                      "listed twice",
		"sort: [day(at)]":                        "expected a column",
		"columns: {a: null}":                     "has no settings",
		"include-columns: []":                    "the list is empty",
		"columns: {a: {mask: hash}}":             "set BERGLIFT_MASK_KEY",
		"columns: {a: {mask: }}":                 "write hash, null or none",
		"columns: {a: {maks: null}}":             `the nearest valid name is "mask"`,
		"columns: {a: {type: decimal(39,2)}}":    "p up to 38",
		"columns: {a: {type: uuid, mask: hash}}": "a hash is a string",
		"columns: {a: {name: b}, a: {name: c}}":  "already set",
		"target: a.b.c":                          "more than one dot",
	} {
		if _, err := Load(given(t, AddFlags, withTable(settings))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
