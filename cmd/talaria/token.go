package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
	"talaria/shared/state/conversation"
	"talaria/shared/state/token"
)

func tokenCommand(env *environment) *cobra.Command {
	group := &cobra.Command{Use: "token", Short: "Give programs access to the API"}
	group.AddCommand(createTokenCommand(env), &cobra.Command{
		Use: "list", Short: "List tokens, sign-in links and signed-in browsers", Args: cobra.NoArgs,
		RunE: withAgent(env, env.listTokens),
	}, &cobra.Command{
		Use: "revoke ID|NAME", Short: "End a token at once", Args: cobra.ExactArgs(1),
		RunE: withAgent(env, env.revokeToken),
	})
	return group
}

const personHelp = "whose it is: owner, or an allowed account such as telegram:12345"

func createTokenCommand(env *environment) *cobra.Command {
	var name, person string
	var scopes []string
	var days int
	command := &cobra.Command{
		Use: "create [NAME]", Short: "Make a token, and print it this once", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			wanted := token.Token{Name: conversation.Title(cmp.Or(strings.Join(args, ""), name))}
			for _, scope := range scopes {
				wanted.Scopes = append(wanted.Scopes, token.Scope(strings.ToLower(strings.TrimSpace(scope))))
			}
			if len(scopes) == 0 || slices.ContainsFunc(wanted.Scopes, func(s token.Scope) bool { return s != token.Chat && s != token.Runs }) {
				return usagef("--scope takes chat, runs or both")
			}
			if days < 0 || days > 3650 {
				return usagef("--days must be from 1 to 3650, or 0 for no end")
			}
			if days > 0 {
				wanted.Expires = time.Now().AddDate(0, 0, days).UTC()
			}
			return env.createToken(cmd.Context(), wanted, person)
		},
	}
	flags := command.Flags()
	flags.StringVar(&name, "name", "api", "what it is for")
	flags.StringVar(&person, "person", conversation.OwnerPerson, personHelp)
	flags.StringSliceVar(&scopes, "scope", []string{string(token.Chat), string(token.Runs)}, "chat (completions and responses), runs (with approvals), or both")
	flags.IntVar(&days, "days", 0, "how long it lasts (default: until revoked)")
	return command
}

func (e *environment) createToken(ctx context.Context, wanted token.Token, person string) error {
	parts, err := e.agentParts(ctx)
	if err != nil {
		return err
	}
	made, secret, err := parts.Admin().CreateToken(ctx, admin.Host(), person, wanted)
	if err != nil {
		return err
	}
	if !e.json {
		fmt.Fprintf(e.errOut, "This is token %s. It will not be shown again.\n", made.ID)
	}
	return e.show(struct {
		token.Token
		Secret string `json:"token"`
	}{made, secret}, secret)
}

func (e *environment) listTokens(ctx context.Context, a *admin.Agent, _ []string) error {
	all, err := a.Tokens(ctx, admin.Host())
	if err != nil {
		return err
	}
	return printList(e, all, []string{"ID", "NAME", "PERSON", "SCOPES", "CREATED", "EXPIRES"}, func(t token.Token) []string {
		expires := "never"
		if !t.Expires.IsZero() {
			expires = shortTime(t.Expires)
		}
		return []string{t.ID, t.Name, t.Holder.Person, strings.Trim(fmt.Sprint(t.Scopes), "[]"), shortTime(t.Created), expires}
	})
}

func (e *environment) revokeToken(ctx context.Context, a *admin.Agent, args []string) error {
	found, err := a.FindToken(ctx, admin.Host(), args[0])
	if err == nil {
		err = a.RevokeToken(ctx, admin.Host(), found.ID)
	}
	if err != nil {
		return err
	}
	return e.show(found, "Revoked "+found.ID+".")
}
