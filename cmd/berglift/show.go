package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berglift/berglift/internal/api"
	"github.com/berglift/berglift/internal/config"
	"github.com/berglift/berglift/internal/report"
)

func newShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show TABLE",
		Short: "Show a table's column mapping, location and first rows, and how to query it",
		Example: `  berglift show orders
  berglift show public.orders --rows 20`,
	}
	rows := cmd.Flags().Int("rows", 5, "how many rows to print")
	return withClient(cmd, func(cmd *cobra.Command, client *api.Client, tables config.Patterns) error {
		if len(tables) != 1 {
			return errors.New("name one table; `berglift status` lists them")
		}
		if *rows < 0 || *rows > api.MaxRows {
			return fmt.Errorf("--rows must be from 0 to %d", api.MaxRows)
		}
		return show(cmd, client, tables[0], *rows)
	})
}

func show(cmd *cobra.Command, client *api.Client, table config.Pattern, rows int) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), workTimeout)
	defer cancel()
	description, err := client.Show(ctx, table, rows)
	if err != nil {
		return exitFor(err, exitUnknown)
	}
	return emit(outputOf(cmd), description, report.Show)
}
