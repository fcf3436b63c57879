package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"talaria/shared/engine/learn"
)

func curatorCommand(env *environment) *cobra.Command {
	var dry bool
	run := &cobra.Command{Use: "run", Short: "Mark stale, archive and merge learned skills now", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		parts, err := env.agentParts(cmd.Context())
		if err != nil {
			return err
		}
		defer parts.Models.Flush()
		report, err := parts.Curator.Run(cmd.Context(), dry)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("Learned skills checked: %d; changes: %d.", report.Checked, len(report.Actions))
		if dry {
			text += " This was a dry run, so nothing was changed."
		}
		for _, action := range report.Actions {
			text += fmt.Sprintf("\n%s, %s", action.Scope, action)
		}
		return env.show(report, text)
	}}
	run.Flags().BoolVar(&dry, "dry-run", false, "only say what would be done")
	status := &cobra.Command{Use: "status", Short: "List past runs", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		parts, err := env.agentParts(cmd.Context())
		if err != nil {
			return err
		}
		reports, err := parts.Curator.Reports(cmd.Context())
		if err != nil {
			return err
		}
		return printList(env, reports, []string{"TIME", "CHECKED", "CHANGES"}, func(r learn.Report) []string {
			return []string{shortTime(r.Time), fmt.Sprint(r.Checked), fmt.Sprint(r.Actions)}
		})
	}}
	group := &cobra.Command{Use: "curator", Short: "Tidy the skills that the agent wrote"}
	group.AddCommand(run, status)
	return group
}
