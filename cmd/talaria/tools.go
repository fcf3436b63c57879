package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
	"talaria/shared/base/messaging"
	"talaria/shared/state/conversation"
)

func toolsCommand(env *environment) *cobra.Command {
	var platform string
	list := func(cmd *cobra.Command, _ []string) error {
		return listTools(cmd.Context(), env, cmp.Or(strings.ToLower(platform), "cli"))
	}
	command := &cobra.Command{Use: "tools", Short: "List tools, and turn toolsets on and off", Args: cobra.NoArgs, RunE: list}
	command.PersistentFlags().StringVar(&platform, "platform", "", "cli, cron, api_server, or a chat platform such as telegram")
	command.AddCommand(&cobra.Command{Use: "list", Short: "List the tools, and which are offered", Args: cobra.NoArgs, RunE: list})
	for _, verb := range []string{"enable", "disable"} {
		command.AddCommand(&cobra.Command{
			Use: verb + " TOOLSET...", Short: strings.ToUpper(verb[:1]) + verb[1:] + " toolsets, everywhere or on one --platform", Args: cobra.MinimumNArgs(1),
			RunE: withAdmin(env, func(ctx context.Context, site admin.Admin, args []string) error {
				key, value, err := site.SwitchToolsets(ctx, admin.Host(), strings.ToLower(platform), args, verb == "enable")
				if err != nil {
					return err
				}
				return showKey(env, key, value)
			}),
		})
	}
	return command
}

type toolRow struct {
	Name     string `json:"name"`
	Toolset  string `json:"toolset"`
	Enabled  bool   `json:"enabled"`
	OnDemand bool   `json:"on_demand"`
	// Status says in words how the tool is offered, or why it is not.
	Status      string `json:"status"`
	Description string `json:"description"`
}

// ownerOn is the owner's conversation on a platform.
func ownerOn(platform string) conversation.Scene {
	kind := map[string]conversation.Kind{"cli": conversation.Terminal, "cron": conversation.Job, "api_server": conversation.API}[platform]
	return conversation.Scene{Input: conversation.Input{
		Sender:  conversation.Sender{Person: conversation.OwnerPerson, Role: conversation.Owner},
		From:    messaging.Address{Platform: platform},
		Profile: conversation.Profile{Kind: cmp.Or(kind, conversation.Direct), Scope: conversation.PersonScope(conversation.OwnerPerson)},
	}}
}

func listTools(ctx context.Context, env *environment, platform string) error {
	parts, err := env.agentParts(ctx)
	if err != nil {
		return err
	}
	scene, registry := ownerOn(platform), parts.Engine.Tools
	var rows []toolRow
	for _, t := range registry.All() {
		row := toolRow{t.Name, t.Toolset, registry.Offers(scene, t), t.OnDemand, "on", t.Description}
		switch {
		case t.Available != nil && !t.Available(scene):
			row.Status = "not set up"
		case !row.Enabled:
			row.Status = "off"
		case t.OnDemand:
			row.Status = "on demand"
		}
		if t.Members != nil {
			row.Name += "*"
		}
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b toolRow) int { return strings.Compare(a.Toolset, b.Toolset) })
	return printList(env, rows, []string{"TOOLSET", "TOOL", "STATUS"}, func(r toolRow) []string {
		return []string{cmp.Or(r.Toolset, "-"), r.Name, r.Status}
	})
}
