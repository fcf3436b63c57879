package acp

import (
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"talaria/shared/config"
	"talaria/shared/state/conversation"
)

// Servers converts an editor's MCP servers, of the kinds that Initialize offers, to settings.
func Servers(offered []sdk.McpServer) map[string]config.MCPServer {
	servers := map[string]config.MCPServer{}
	add := func(title string, settings config.MCPServer) {
		name := serverName(title)
		if _, taken := servers[name]; taken {
			name += conversation.Digest(title)[:6]
		}
		servers[name] = settings
	}
	for _, server := range offered {
		if local := server.Stdio; local != nil {
			settings := config.MCPServer{Command: local.Command, Args: local.Args, Env: map[string]string{}}
			for _, variable := range local.Env {
				settings.Env[variable.Name] = variable.Value
			}
			add(local.Name, settings)
		}
		if remote := server.Http; remote != nil {
			settings := config.MCPServer{URL: remote.Url, Headers: map[string]string{}}
			for _, header := range remote.Headers {
				settings.Headers[header.Name] = header.Value
			}
			add(remote.Name, settings)
		}
	}
	return servers
}

// serverName becomes part of a tool's name, which providers restrict.
func serverName(title string) string {
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(title))
	return name[:min(len(name), 32)]
}
