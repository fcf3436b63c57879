// Package sandboxscenarios tests commands, approvals, subagents and attachments through a whole agent.
package sandboxscenarios
