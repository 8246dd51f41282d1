package report

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/berglift/berglift/internal/config"
)

// NewLogger makes the daemon's logger, which hides passwords in every message
// and attribute.
func NewLogger(w io.Writer, level slog.Level, format string) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: redactAttribute}
	if format == config.LogJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

func redactAttribute(_ []string, attribute slog.Attr) slog.Attr {
	if kind := attribute.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
		return attribute
	}
	text := fmt.Sprintf("%+v", attribute.Value.Any())
	if redacted := config.Redact(text); redacted != text {
		attribute.Value = slog.StringValue(redacted)
	}
	return attribute
}
