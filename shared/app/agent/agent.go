package agent

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"talaria/shared/app/channels"
	"talaria/shared/base/guard"
	"talaria/shared/channel"
	"talaria/shared/channel/client"
	"talaria/shared/config"
	"talaria/shared/engine/attachment"
	"talaria/shared/engine/command"
	"talaria/shared/engine/deliver"
	"talaria/shared/engine/learn"
	"talaria/shared/engine/prompt"
	"talaria/shared/engine/turn"
	"talaria/shared/model/llm"
	"talaria/shared/sandbox"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
	"talaria/shared/state/recall"
	"talaria/shared/state/schedule"
	"talaria/shared/state/skill"
	"talaria/shared/state/spend"
	"talaria/shared/store"
	"talaria/shared/tool"
	"talaria/shared/tool/skills"
	"talaria/shared/tool/terminal"
)

// Agent is one agent's parts. The command line and the dashboard call the same ones as its turns do.
type Agent struct {
	Config        *config.Config
	Store         store.Store
	Log           *slog.Logger
	Redact        func(string) string
	Conversations *conversation.Store
	Models        *llm.Service
	Outbox        *deliver.Outbox
	Engine        *turn.Engine
	Commands      *command.Set

	Memory    *memory.Store
	Skills    *skill.Store
	Recall    *recall.Index
	Reviews   *learn.Reviews
	Curator   *learn.Curator
	Library   skills.Library
	Approvals *approval.Gate
	// Attachments takes the transcriber of voice notes.
	Attachments *attachment.Receiver
	Jobs        *schedule.Store
	Ledger      *spend.Ledger

	shell     terminal.Shell
	workspace func(conversation.Scene) sandbox.Workspace
	listeners []func(context.Context, store.Event) error
}

// builder collects what each feature adds. Building does no I/O.
type builder struct {
	*Agent
	options Options

	tools []tool.Tool
	// wrappers decorate every tool, the first innermost.
	wrappers  []func(tool.Tool) tool.Tool
	prompts   prompt.Builder
	commands  []command.Command
	fallbacks []command.Fallback
	sessions  command.Sessions
	// lastly runs once the engine has all its parts.
	lastly []func()
}

func build(cfg *config.Config, options Options) *Agent {
	b := newBuilder(cfg, options)
	b.models()
	b.turns()
	b.memory()
	b.approvals()
	b.sandbox()
	b.skills()
	b.subagents()
	b.jobs()
	b.web()
	b.browser()
	b.media()
	b.messaging()
	b.people()
	b.mcp()
	b.onDemand()
	b.hooks()
	b.context()
	b.recall()
	b.learning()
	b.clients()
	b.expiry()
	b.suspension()
	return b.finish()
}

func newBuilder(cfg *config.Config, options Options) *builder {
	a := &Agent{Config: cfg, Store: options.Store, Redact: guard.NewRedactor(cfg.Secrets()...).Redact}
	a.Log = slog.New(guard.LogHandler(options.Log.Handler(), a.Redact)).With("agent", cfg.Agent)
	a.Conversations = &conversation.Store{Agent: cfg.Agent, Store: options.Store, Contexts: options.Contexts}
	platforms := channels.Senders(cfg, options.Store)
	a.Outbox = &deliver.Outbox{
		Conversations: a.Conversations, Log: a.Log, Redact: a.Redact,
		Streaming: cfg.Display.Streaming, ToolProgress: cfg.Display.ToolProgress != "off",
		Senders: func(platform string) (channel.Sender, error) {
			if own, ok := options.Senders[platform]; ok {
				return own, nil
			}
			if platform == client.Platform {
				return client.Feed{Conversations: a.Conversations}, nil
			}
			return platforms(platform)
		},
	}
	a.Engine = &turn.Engine{
		Conversations: a.Conversations, Courier: a.Outbox, Log: a.Log, Redact: a.Redact,
		MaxCalls: cfg.Turn.MaxTurns, Busy: turn.BusyMode(cfg.Display.BusyInputMode),
	}
	return &builder{Agent: a, options: options, tools: slices.Clone(options.Tools), prompts: prompt.Builder{Soul: cfg.Soul}}
}

func (b *builder) models() {
	b.Models = llm.New(llm.Options{
		Config: b.Config, Table: b.Store.Table, HTTP: cmp.Or(b.options.HTTP, b.Config.ServiceClient()), Meter: b.spending(),
	})
	b.Engine.Models = b.Models
}

func (b *builder) finish() *Agent {
	for _, wrap := range b.wrappers {
		for i := range b.tools {
			b.tools[i] = wrap(b.tools[i])
		}
	}
	b.sessions.Conversations, b.sessions.Describe = b.Conversations, b.Models.Describe
	b.Commands = command.NewSet(append(b.sessions.Commands(), b.commands...), b.fallbacks...)
	b.Engine.Commands, b.Engine.Prompt = b.Commands, b.prompts.Build
	b.Engine.Tools = tool.NewRegistry(b.Config.Turn.DisabledToolsets, b.tools...)
	b.Engine.Tools.Channels = b.Config.PlatformToolsets
	for _, step := range b.lastly {
		step()
	}
	return b.Agent
}

// Menu lists the slash commands for a platform's own menu.
func (a *Agent) Menu() []channels.Command {
	var menu []channels.Command
	for _, c := range a.Commands.Listed() {
		menu = append(menu, channels.Command{Name: c.Name, Description: c.Summary})
	}
	return menu
}
