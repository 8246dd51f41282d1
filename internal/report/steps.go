package report

import (
	"strings"

	"github.com/berglift/berglift/internal/api"
)

// TornDown is the result of teardown.
type TornDown struct {
	// Executed is true only when every step was done.
	Executed bool     `json:"executed"`
	Steps    []string `json:"steps"`
	Error    string   `json:"error,omitempty"`
}

// Teardown lists the steps, and says whether they were done.
func Teardown(t TornDown) string {
	var b strings.Builder
	for _, step := range t.Steps {
		b.WriteString("- " + prose(step, "  ") + "\n")
	}
	switch {
	case t.Error != "":
	case len(t.Steps) == 0:
		b.WriteString("There is nothing to remove.\n")
	case t.Executed:
		b.WriteString("\nDone.\n")
	default:
		b.WriteString("\nNothing was changed. Add --execute to carry out this plan.\n")
	}
	return b.String()
}

// Reload lists the tables that are being copied again.
func Reload(r api.Reloaded) string {
	var b strings.Builder
	for _, table := range r.Tables {
		b.WriteString("Reloading " + escape(table) + "\n")
	}
	return b.String() + "Follow it with `berglift status --watch` or `berglift wait`.\n"
}
