package config

import "reflect"

// HostChange names a difference between two drafts that only the host may make, or is empty.
func HostChange(before, after *Draft) (string, error) {
	for _, name := range before.Variables.Differences(after.Variables) {
		if name == SuspendedVariable {
			return name, nil
		}
	}
	was, err := before.Config()
	if err != nil {
		return "", err
	}
	now, err := after.Config()
	if err != nil {
		return "", err
	}
	for _, setting := range []struct {
		name string
		same bool
	}{
		{"terminal", reflect.DeepEqual(was.Terminal, now.Terminal)},
		{"security", was.Security == now.Security},
		{"browser", reflect.DeepEqual(was.Browser, now.Browser)},
		{"a stdio server", reflect.DeepEqual(was.stdioServers(), now.stdioServers())},
	} {
		if !setting.same {
			return setting.name, nil
		}
	}
	return "", nil
}

func (c *Config) stdioServers() map[string]MCPServer {
	servers := map[string]MCPServer{}
	for name, server := range c.MCPServers {
		if server.Command != "" {
			servers[name] = server
		}
	}
	return servers
}
