package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
)

func pairingCommand(env *environment) *cobra.Command {
	var role string
	list := &cobra.Command{
		Use: "list", Short: "Show who is waiting, paired or linked", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return listPairings(cmd.Context(), env) },
	}
	approve := &cobra.Command{
		Use: "approve PLATFORM CODE", Short: "Let in the stranger who was given a code", Args: platformAnd(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains([]string{"", "owner", "member"}, role) {
				return usagef("--role is owner or member")
			}
			return approvePairing(cmd.Context(), env, strings.ToLower(args[0]), args[1], conversation.Role(role))
		},
	}
	approve.Flags().StringVar(&role, "role", "", "owner or member (default: member, or owner if nobody is allowed yet)")
	revoke := &cobra.Command{
		Use: "revoke PLATFORM ID", Short: "End an account's pairing or link", Args: platformAnd(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			parts, err := env.agentParts(cmd.Context())
			if err != nil {
				return err
			}
			if err := parts.People().Revoke(cmd.Context(), strings.ToLower(args[0]), args[1]); err != nil {
				return err
			}
			account := people.Account(strings.ToLower(args[0]), args[1])
			return env.show(pairingRow{Account: account, Status: "revoked"}, "Revoked "+account+".")
		},
	}
	group := &cobra.Command{Use: "pairing", Short: "Let people in and out"}
	group.AddCommand(list, approve, revoke)
	return group
}

type pairingRow struct {
	Account string `json:"account"`
	Status  string `json:"status"`
	Name    string `json:"name,omitempty"`
	Code    string `json:"code,omitempty"`
	Person  string `json:"person,omitempty"`
}

func listPairings(ctx context.Context, env *environment) error {
	parts, err := env.agentParts(ctx)
	if err != nil {
		return err
	}
	known, err := parts.People().Directory(ctx)
	if err != nil {
		return err
	}
	rows := map[string]pairingRow{}
	for account, request := range known.Requests {
		rows[account] = pairingRow{Account: account, Status: "pending", Name: request.Name, Code: request.Code}
	}
	for account, link := range known.Links {
		rows[account] = pairingRow{Account: account, Status: "linked", Person: link.Person}
	}
	for account, pairing := range known.Paired {
		rows[account] = pairingRow{Account: account, Status: "approved", Name: pairing.Name, Person: known.Links[account].Person}
	}
	sorted := slices.SortedFunc(maps.Values(rows), func(a, b pairingRow) int { return cmp.Compare(a.Account, b.Account) })
	return printList(env, sorted, []string{"ACCOUNT", "STATUS", "NAME", "CODE", "LINKED TO"}, func(r pairingRow) []string {
		return []string{r.Account, r.Status, r.Name, r.Code, r.Person}
	})
}

func approvePairing(ctx context.Context, env *environment, platform, code string, role conversation.Role) error {
	parts, err := env.agentParts(ctx)
	if err != nil {
		return err
	}
	request, role, err := parts.People().Approve(ctx, platform, code, role)
	if err != nil {
		return err
	}
	id, welcome := request.Welcome()
	if err := parts.Conversations.Accept(ctx, id, welcome); err != nil {
		env.log.Warn("they are approved, but could not be told", "error", err)
	}
	return env.show(pairingRow{Account: request.Account, Status: "approved", Name: request.Name}, "Approved "+request.Account+" as "+string(role)+".")
}
