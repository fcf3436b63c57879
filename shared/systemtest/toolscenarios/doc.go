// Package toolscenarios tests the web, media, home, MCP and on-demand tools, and hooks, inside a whole agent.
package toolscenarios
