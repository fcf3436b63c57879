package agent

import (
	"slices"

	"talaria/shared/admin"
	"talaria/shared/app/channels"
	"talaria/shared/engine/command"
	"talaria/shared/engine/prompt"
	"talaria/shared/state/token"
)

// commands lists the slash commands. A name that none has may be a skill's.
func (a *Agent) commands() *command.Set {
	skills := command.Skills{Store: a.Skills, Visible: a.Library.Visible, Use: a.Library.Use}
	set := command.NewSet(slices.Concat(
		command.Sessions{Conversations: a.Conversations, Describe: a.Models.Describe}.Commands(),
		command.Spending{Ledger: a.Ledger}.Commands(),
		command.Steering(),
		command.Approvals(a.Approvals),
		command.Jobs{Store: a.Jobs}.Commands(),
		command.People{Store: a.People(), Pairing: &admin.Agent{Config: a.Config, Store: a.Store, Conversations: a.Conversations, Log: a.Log}}.Commands(),
		command.Groups{Store: a.People(), Open: a.Workspace}.Commands(),
		command.Clients(token.Store{Table: a.Store.Table}, a.Config.Agent),
		[]command.Command{
			command.Memory(a.Memory),
			skills.Command(),
			a.Reviews.Command(),
			command.Rollback(a.workspaces.History, a.Config.Location()),
			command.Background{Conversations: a.Conversations, Gate: a.Approvals}.Command(),
			command.Personality(prompt.Personalities(a.Config.Personalities)),
			command.Compress(),
			command.Verbose(),
			command.Reasoning(a.Config.Turn.ReasoningEffort),
			a.voice().Command(),
		},
	), skills.Invoke)
	set.Reserve(a.Config.OwnerCommands)
	return set
}

// Menu lists the slash commands for a platform's own menu.
func (a *Agent) Menu() []channels.Command {
	var menu []channels.Command
	for _, c := range a.Commands.Listed() {
		menu = append(menu, channels.Command{Name: c.Name, Description: c.Summary})
	}
	return menu
}
