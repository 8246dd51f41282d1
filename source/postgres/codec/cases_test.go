package codec_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// valueCase is one block of testdata/values.txt.
type valueCase struct {
	sourceType, lakeType string
	binary               bool
	since                int
	expressions          []string
}

var caseHeading = regexp.MustCompile(`^(.+) => (\S+)( text)?(?: since (\d+))?$`)

func readCases(t *testing.T) []valueCase {
	t.Helper()
	file, err := os.ReadFile("testdata/values.txt")
	if err != nil {
		t.Fatal(err)
	}
	var cases []valueCase
	for line := range strings.SplitSeq(string(file), "\n") {
		if expression, ok := strings.CutPrefix(line, "  "); ok {
			last := &cases[len(cases)-1]
			last.expressions = append(last.expressions, expression)
		} else if heading := caseHeading.FindStringSubmatch(line); heading != nil && line[0] != '#' {
			since, _ := strconv.Atoi(heading[4])
			cases = append(cases, valueCase{sourceType: heading[1], lakeType: heading[2], binary: heading[3] == "", since: since})
		} else if line != "" && line[0] != '#' {
			t.Fatalf("cannot read the case line %q", line)
		}
	}
	return cases
}

// statements fill the table scalars with the case's values, and the table
// arrays with arrays of them.
func (c valueCase) statements() string {
	sql := `DROP TABLE IF EXISTS scalars, arrays; SELECT setseed(0.25);
		CREATE TEMP TABLE scalars (n serial, v TYPE); CREATE TEMP TABLE arrays (v TYPE[]);`
	for _, expression := range c.expressions {
		expression, repeated := strings.CutPrefix(expression, "* ")
		sql += "INSERT INTO scalars (v) SELECT (" + expression + ")::TYPE"
		if repeated {
			sql += " FROM generate_series(1, 300) i"
		}
		sql += ";"
	}
	sql += `
		CREATE OR REPLACE TEMP VIEW runs AS SELECT array_agg(v ORDER BY n) AS run FROM scalars GROUP BY n / 8;
		INSERT INTO arrays VALUES ('{}'), ('{NULL}'), ('{{NULL}}');
		INSERT INTO arrays SELECT array_fill(v, '{1}') FROM scalars WHERE n < 20;
		INSERT INTO arrays SELECT array_fill(v, '{2}', '{0}') FROM scalars WHERE n < 20;
		INSERT INTO arrays SELECT array_fill(v, '{2,1,1,1,1,2}', '{1,1,-3,1,1,1}') FROM scalars WHERE n = 1;
		INSERT INTO arrays SELECT array_cat(run, '{NULL}') FROM runs;
		INSERT INTO arrays SELECT ARRAY[run, run] FROM runs;
		DROP VIEW runs`
	return strings.ReplaceAll(sql, "TYPE", c.sourceType)
}
