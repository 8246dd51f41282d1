package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/berglift/berglift/internal/config"
	"github.com/berglift/berglift/internal/report"
)

const jsonFlag = "json"

// output is where a command prints, and in which form.
type output struct {
	stdout, stderr io.Writer
	json           bool
}

func outputOf(cmd *cobra.Command) output {
	return output{
		stdout: cmd.OutOrStdout(),
		stderr: cmd.ErrOrStderr(),
		json:   cmd.Root().PersistentFlags().Lookup(jsonFlag).Value.String() == "true",
	}
}

// emit prints a result as JSON or as text.
func emit[R report.Result](out output, result R, asText func(R) string) error {
	if !out.json {
		return out.print(asText(result))
	}
	return emitJSON(out, result)
}

func emitJSON[R report.Result](out output, result R) error {
	line, err := report.JSON(result)
	if err != nil {
		return exitFor(err, exitUnknown)
	}
	return out.print(line)
}

func (out output) print(text string) error {
	if _, err := io.WriteString(out.stdout, text); err != nil {
		return exitFor(fmt.Errorf("print the result: %w", err), exitUnknown)
	}
	return nil
}

// warn and explain drop their own failures, which there is nowhere to report.
func (out output) warn(text string) { _, _ = io.WriteString(out.stderr, text) }

func (out output) explain(exit *exitError) {
	if exit.err == nil {
		return
	}
	out.warn(report.Error(exit.err) + exit.details)
	if out.json && !exit.printed {
		_ = emitJSON(out, report.Failure{Error: config.Redact(exit.Error())})
	}
}
