package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/berglift/berglift/lag"
)

const barWidth = 20

// Status gives a summary, a row for each table, and then every cause in full.
func Status(status lag.Status) string {
	blocks := []string{summary(status)}
	if len(status.Tables) > 0 {
		blocks = append(blocks, tableRows(status.Tables))
	}
	if causes := causesOf(status); causes != "" {
		blocks = append(blocks, causes)
	}
	return strings.Join(blocks, "\n")
}

// summary names all trouble, since a short screen may cut off what follows.
func summary(status lag.Status) string {
	parts := []string{count(int64(len(status.Tables)), "table")}
	counts := map[string]int{}
	var states []string
	for _, table := range status.Tables {
		state := stateOf(table)
		if counts[state]++; counts[state] == 1 {
			states = append(states, state)
		}
	}
	slices.Sort(states)
	for _, state := range states {
		parts = append(parts, fmt.Sprintf("%d %s", counts[state], escape(state)))
	}
	if status.Error != "" {
		parts = append(parts, "capture is failing")
	}
	return fmt.Sprintf("Pipeline %s: %s\nBuffer %s of %s; the source retains %s of log\n",
		escape(status.Pipeline), strings.Join(parts, ", "),
		size(status.BufferBytes), size(status.BufferLimitBytes), size(status.RetainedLogBytes))
}

func stateOf(table lag.TableStatus) string {
	if table.Error != "" && table.State != lag.Blocked {
		return string(table.State) + " (retrying)"
	}
	return string(table.State)
}

func tableRows(tables []lag.TableStatus) string {
	header := []string{"TABLE", "STATE", "LAG", "PENDING"}
	owned := slices.ContainsFunc(tables, func(t lag.TableStatus) bool { return t.Owner != "" })
	if owned {
		header = append(header, "OWNER")
	}
	if slices.ContainsFunc(tables, func(t lag.TableStatus) bool { return t.Load != nil }) {
		header = append(header, "LOAD")
	}
	rows := [][]string{header}
	for _, t := range tables {
		row := []string{t.Table, stateOf(t), duration(t.LagSeconds), humanize.Comma(t.PendingChanges)}
		if owned {
			row = append(row, t.Owner)
		}
		rows = append(rows, append(row, progress(t.Load)))
	}
	return grid(rows)
}

// progress rounds down, so that only a finished copy shows 100%.
func progress(load *lag.Load) string {
	if load == nil {
		return ""
	}
	percent := min(max(int(load.Ratio*100+1e-9), 0), 100)
	done := percent * barWidth / 100
	text := fmt.Sprintf("[%s%s] %3d%%  ", strings.Repeat("#", done), strings.Repeat("-", barWidth-done), percent)
	if percent < 100 && load.EstimatedRows > load.Rows {
		text += humanize.Comma(load.Rows) + " of ~" + count(load.EstimatedRows, "row")
	} else {
		text += count(load.Rows, "row")
	}
	if percent < 100 && load.ETASeconds > 0 {
		text += ", ETA " + duration(max(load.ETASeconds, 1))
	}
	return text
}

func causesOf(status lag.Status) string {
	text := cause("Capture is failing, and is being retried", status.Error)
	for _, table := range status.Tables {
		text += cause(table.Table+" is blocked", table.Blocked)
		text += cause(table.Table+" is being retried", table.Error)
	}
	return text
}

func cause(heading, message string) string {
	if message == "" {
		return ""
	}
	return escape(heading) + ":\n  " + prose(message, "  ") + "\n"
}
