package main

import (
	"context"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
	"talaria/shared/state/conversation"
)

func pairingCommand(env *environment) *cobra.Command {
	var role string
	list := &cobra.Command{
		Use: "list", Short: "Show who is waiting, paired or linked", Args: cobra.NoArgs,
		RunE: withAgent(env, func(ctx context.Context, a *admin.Agent, _ []string) error {
			rows, err := a.Pairings(ctx, admin.Host())
			if err != nil {
				return err
			}
			return printList(env, rows, []string{"ACCOUNT", "STATUS", "NAME", "CODE", "LINKED TO"}, func(r admin.Pairing) []string {
				return []string{r.Account, r.Status, r.Name, r.Code, r.Person}
			})
		}),
	}
	approve := &cobra.Command{
		Use: "approve PLATFORM CODE", Short: "Let in the stranger who was given a code", Args: platformAnd(1),
		RunE: withAgent(env, func(ctx context.Context, a *admin.Agent, args []string) error {
			request, as, err := a.ApprovePairing(ctx, admin.Host(), args[0], args[1], conversation.Role(role))
			if err != nil {
				return err
			}
			return env.show(admin.Pairing{Account: request.Account, Status: "approved", Name: request.Name}, "Approved "+request.Account+" as "+string(as)+".")
		}),
	}
	approve.Flags().StringVar(&role, "role", "", "owner or member (default: member, or owner if nobody is allowed yet)")
	revoke := &cobra.Command{
		Use: "revoke PLATFORM ID", Short: "End an account's pairing or link", Args: platformAnd(1),
		RunE: withAgent(env, func(ctx context.Context, a *admin.Agent, args []string) error {
			account, err := a.RevokePairing(ctx, admin.Host(), args[0], args[1])
			if err != nil {
				return err
			}
			return env.show(admin.Pairing{Account: account, Status: "revoked"}, "Revoked "+account+".")
		}),
	}
	group := &cobra.Command{Use: "pairing", Short: "Let people in and out"}
	group.AddCommand(list, approve, revoke)
	return group
}
