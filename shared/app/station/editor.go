package station

import (
	"context"
	"io"

	"talaria/shared/app/agent"
	"talaria/shared/app/inprocess"
	"talaria/shared/channel/client"
	"talaria/shared/frontend/acp"
	"talaria/shared/state/token"
)

// ServeEditor speaks the Agent Client Protocol. It always uses the home's storage, since the editor's folders are on this machine.
func (s *Station) ServeEditor(ctx context.Context, name, version string, in io.Reader, out io.Writer) error {
	database, err := s.Database()
	if err != nil {
		return err
	}
	base := agent.Options{Store: database.Store, Configs: s.Home, Log: s.Log}
	parts, err := agent.NewHost(base).Agent(ctx, name)
	if err != nil {
		return err
	}
	worker := &inprocess.Worker{Database: database, Agent: name, Log: s.Log}
	open := func(_ context.Context, place acp.Workplace) (client.Client, error) {
		options := base
		options.Workdirs = place.Folders
		editor := *parts.Config
		editor.MCPServers = acp.Servers(place.Servers)
		for server := range editor.MCPServers {
			if _, configured := parts.Config.MCPServers[server]; !configured {
				options.Tools = append(options.Tools, agent.MCPServer(&editor, server, false).Tool(parts.Approvals))
			}
		}
		worker.Take(place.Conversation, agent.NewHost(options))
		return client.New(parts.Conversations, token.Owner()), nil
	}
	return worker.While(ctx, func(ctx context.Context) error {
		return acp.Serve(ctx, acp.Options{Open: open, Commands: parts.Menu(), Version: version, Log: s.Log}, in, out)
	})
}
