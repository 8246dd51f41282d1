package config

import (
	"fmt"
	"strings"
	"testing"
)

func withTable(settings string) string { return "source: postgres://\ntable:\n  t:\n    " + settings }

func TestLayoutIsReadAsPeopleWriteIt(t *testing.T) {
	for settings, want := range map[string]string{
		`partition: [day(at), "bucket(16, id)", region]`:             "public.t [{at day} {id bucket[16]} {region identity}] []",
		`partition: [bucket(16, id), truncate(code, 4), Hours( a )]`: "public.t [{id bucket[16]} {code truncate[4]} {a hour}] []",
		`partition: void("a, (b"), "c""d"`:                           `public.t [{a, (b void} {c"d identity}] []`,
		`sort: [at DESC nulls first, id, b desc, '"x desc"']`:        "public.t [] [{at true false} {id false false} {b true true} {x desc false false}]",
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
		"partition: [dya(at)]":      `line 4: partition: "dya(at)": unknown transform; the nearest valid name is "day"`,
		"partition: [bucket(id)]":   "write bucket(N, column)",
		"partition: [bucket(0, a)]": "positive whole number",
		"partition: [day(at]":       "parenthesis",
		"partition: [a, a]":         "listed twice",
		"sort: [day(at)]":           "expected a column",
		"target: a.b.c":             "more than one dot",
	} {
		if _, err := Load(given(t, AddFlags, withTable(settings))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
