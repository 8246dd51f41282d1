package report

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	cursorHome = "\x1b[H"
	eraseLine  = "\x1b[2K"
	eraseBelow = "\x1b[J"
)

// Redraw gives the output that replaces a terminal's content with text. It
// erases line by line, which does not flicker, and keeps within the screen,
// since a frame that scrolled would lose its summary.
func Redraw(text string, width, height int) string {
	lines := strings.Split(runewidth.Wrap(strings.TrimRight(text, "\n"), width), "\n")
	if room := max(height-1, 2); len(lines) > room {
		note := fmt.Sprintf("... %d more lines; name tables, or leave out --watch", len(lines)-room+1)
		lines = append(lines[:room-1], runewidth.Truncate(note, width, ""))
	}
	return cursorHome + eraseLine + strings.Join(lines, "\n"+eraseLine) + "\n" + eraseBelow
}
