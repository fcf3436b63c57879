package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
)

func approvalsCommand(env *environment) *cobra.Command {
	var person string
	withGate := func(run func(*cobra.Command, *approval.Gate, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			parts, err := env.agentParts(cmd.Context())
			if err != nil {
				return err
			}
			return run(cmd, parts.Approvals, args)
		}
	}
	command := &cobra.Command{Use: "approvals", Short: "List and revoke standing approvals"}
	command.PersistentFlags().StringVar(&person, "person", conversation.OwnerPerson, "whose approvals")
	command.AddCommand(&cobra.Command{
		Use: "list", Short: "List standing approvals", Args: cobra.NoArgs,
		RunE: withGate(func(cmd *cobra.Command, gate *approval.Gate, _ []string) error {
			standing, err := gate.List(cmd.Context(), person)
			if err != nil {
				return err
			}
			return printList(env, standing, []string{"KIND", "SESSION", "GIVEN"}, func(s approval.Standing) []string {
				return []string{s.Kind, cmp.Or(s.Session, "always"), s.Given.Format(time.DateOnly)}
			})
		}),
	}, &cobra.Command{
		Use: "revoke KIND|all", Short: "Revoke standing approvals", Args: cobra.ExactArgs(1),
		RunE: withGate(func(cmd *cobra.Command, gate *approval.Gate, args []string) error {
			count, err := gate.Revoke(cmd.Context(), person, args[0])
			if err != nil {
				return err
			}
			if count == 0 && args[0] != "all" {
				return fmt.Errorf("there is no approval of %.80q; `talaria approvals list` shows them", args[0])
			}
			return env.show(map[string]int{"revoked": count}, fmt.Sprintf("Approvals revoked: %d.", count))
		}),
	})
	return command
}
