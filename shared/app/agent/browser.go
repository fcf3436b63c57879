package agent

import (
	"cmp"

	"talaria/shared/state/conversation"
	"talaria/shared/tool/browser"
)

// browser starts a local one only for the host's own agent, since its settings name a program to run.
func (b *builder) browser() {
	cfg := b.Config
	options := browser.Options{
		CDPURL: cmp.Or(cfg.Env["BROWSER_CDP_URL"], cfg.Browser.CDPURL), Client: cfg.ServiceClient(),
		Executable: cfg.Browser.Executable, NoSandbox: cfg.Browser.NoSandbox,
		Dialer: cfg.Dialer(), Agent: cfg.Agent, Table: b.Store.Table,
	}
	for _, t := range browser.New(options).Tools(b.mediaService().Look) {
		t.Available = func(conversation.Scene) bool { return options.CDPURL != "" || cfg.Trusted && !b.options.Lambda }
		b.tools = append(b.tools, t)
	}
}
