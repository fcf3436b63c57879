package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"talaria/shared/config"
	"talaria/shared/state/conversation"
)

const mcpSection = "mcp_servers"

// NewServer is an entry of mcp_servers, with only what was given.
type NewServer struct {
	URL       string            `yaml:"url,omitempty"`
	Transport string            `yaml:"transport,omitempty"`
	Headers   map[string]string `yaml:"headers,omitempty"`
	Command   string            `yaml:"command,omitempty"`
	Args      []string          `yaml:"args,omitempty"`
	Env       map[string]string `yaml:"env,omitempty"`
	Tools     struct {
		Include []string `yaml:"include,omitempty"`
		Exclude []string `yaml:"exclude,omitempty"`
	} `yaml:"tools,omitempty"`
}

// serverVariable names where a header or variable of a server is kept. It ends as the field does, so a secret stays one.
func serverVariable(server, field string) string {
	return strings.ToUpper(config.ToolName("TALARIA_MCP_" + server + "__" + field))
}

// AddServer adds an MCP server. The values of its headers and variables become secrets.
func (a Admin) AddServer(ctx context.Context, by conversation.Sender, name string, server NewServer) error {
	if err := needOwner(by); err != nil {
		return err
	}
	if err := cmp.Or(config.CheckServerName(name), config.MCPServer{URL: server.URL, Command: server.Command}.Validate()); err != nil {
		return InvalidError{err}
	}
	cfg, err := a.Site.Load(ctx, a.Agent)
	if err != nil {
		return err
	}
	if _, taken := cfg.MCPServers[name]; taken {
		return fmt.Errorf("there is a server %s already; `talaria mcp remove %[1]s` removes it", name)
	}
	secrets := config.Env{}
	server.Headers, server.Env = maps.Clone(server.Headers), maps.Clone(server.Env)
	for _, values := range []map[string]string{server.Headers, server.Env} {
		for field, value := range values {
			if variable := serverVariable(name, field); value != "" && config.Unset(value) == "" {
				secrets[variable], values[field] = value, "${"+variable+"}"
			}
		}
	}
	return a.edit(ctx, by, func(d *config.Draft) error { return cmp.Or(d.SetAll(secrets), d.AddEntry(mcpSection, name, server)) })
}

// HasServer says so if an agent has no MCP server of that name.
func HasServer(cfg *config.Config, name string) error {
	if _, ok := cfg.MCPServers[name]; !ok {
		return fmt.Errorf("there is no MCP server %.60q; `talaria mcp list` lists them", name)
	}
	return nil
}

// RemoveServer removes an MCP server, and the secrets that were added with it.
func (a Admin) RemoveServer(ctx context.Context, by conversation.Sender, name string) error {
	if err := needOwner(by); err != nil {
		return err
	}
	cfg, err := a.Site.Load(ctx, a.Agent)
	if err != nil {
		return err
	}
	if err := HasServer(cfg, name); err != nil {
		return err
	}
	return a.edit(ctx, by, func(d *config.Draft) error {
		maps.DeleteFunc(d.Variables, func(variable, _ string) bool { return strings.HasPrefix(variable, serverVariable(name, "")) })
		return d.RemoveEntry(mcpSection, name)
	})
}
