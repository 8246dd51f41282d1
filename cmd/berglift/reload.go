package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berglift/berglift/internal/api"
	"github.com/berglift/berglift/internal/config"
	"github.com/berglift/berglift/internal/report"
)

func newReload() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reload (TABLE... | --all)",
		Short: "Copy tables from the source again",
		Long:  "Copy tables from the source again. Returns at once; wait follows the copy to its end.",
		Example: `  berglift reload orders && berglift wait orders
  berglift reload --all`,
	}
	all := cmd.Flags().Bool("all", false, "reload every table")
	return withClient(cmd, func(cmd *cobra.Command, client *api.Client, tables config.Patterns) error {
		if *all == (len(tables) > 0) {
			return errors.New("either name the tables to reload, or pass --all")
		}
		if *all {
			tables = config.AllTables
		}
		return reload(cmd, client, tables)
	})
}

func reload(cmd *cobra.Command, client *api.Client, tables config.Patterns) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), workTimeout)
	defer cancel()
	reloaded, err := client.Reload(ctx, tables)
	if err != nil {
		return exitFor(err, exitUnknown)
	}
	return emit(outputOf(cmd), reloaded, report.Reload)
}
