package report

import (
	"fmt"
	"strings"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/internal/config"
)

// Checked is the result of check.
type Checked struct {
	// OK is true when no prerequisite is unmet, whatever the warnings.
	OK       bool             `json:"ok"`
	Findings []change.Finding `json:"findings"`
}

// NewChecked judges findings. A fix is kept as it is, since it must run.
func NewChecked(findings []change.Finding) Checked {
	checked := Checked{OK: true, Findings: []change.Finding{}}
	for _, finding := range findings {
		finding.Message = config.Redact(finding.Message)
		checked.Findings = append(checked.Findings, finding)
		checked.OK = checked.OK && finding.Level != change.Unmet
	}
	return checked
}

// Check lists the findings with their fixes, the worst last, next to the verdict.
func Check(checked Checked) string {
	var b strings.Builder
	counts := map[change.Level]int64{}
	for _, level := range []change.Level{change.Met, change.Warning, change.Unmet} {
		for _, finding := range checked.Findings {
			if finding.Level == level {
				counts[level]++
				b.WriteString(findingLines(finding))
			}
		}
	}
	verdict := "Ready to run"
	if !checked.OK {
		verdict = "Not ready"
	}
	fmt.Fprintf(&b, "\n%s: %s, %s.\n", verdict, count(counts[change.Unmet], "unmet prerequisite"), count(counts[change.Warning], "warning"))
	return b.String()
}

func findingLines(f change.Finding) string {
	const indent = "         "
	text := fmt.Sprintf("%-*s%s: %s\n", len(indent), f.Level, escape(f.Subject), prose(f.Message, indent))
	if f.Fix != "" {
		text += indent + "fix: " + escapeLines(f.Fix, indent+"     ") + "\n"
	}
	return text
}
