package agent

import "talaria/shared/admin"

// Admin returns the parts that administration works on.
func (a *Agent) Admin() *admin.Agent {
	return &admin.Agent{
		Config: a.Config, Store: a.Store, Conversations: a.Conversations, Models: a.Models, Memory: a.Memory, Skills: a.Skills, Recall: a.Recall,
		Jobs: a.Jobs, Runner: a.runs.Runner, Ledger: a.Ledger, Tools: a.Engine.Tools, Workspace: a.Workspace, Menu: a.Menu(), Redact: a.Redact, Log: a.Log,
	}
}
