package agent

import (
	"context"

	"talaria/shared/channel"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
	"talaria/shared/tool/home"
	"talaria/shared/tool/media"
)

func (a *Agent) studio() media.Studio {
	return media.Studio{
		Config: a.Config, Services: a.Config.ServiceClient(), Web: a.Config.Dialer().Client(), Workspace: a.Workspace, Meter: a.payFor,
		Complete: func(ctx context.Context, request llm.Request) (llm.Response, error) {
			return a.Models.Complete(ctx, request)
		},
	}
}

func (b *builder) media() {
	studio := b.studio()
	b.tools = append(b.tools, studio.Tools()...)
	if studio.CanTranscribe() == nil {
		b.Attachments.Transcribe = func(ctx context.Context, scene conversation.Scene, file channel.File) (string, error) {
			return studio.Transcribe(ctx, scene, file.Name, file.Data)
		}
	}
	b.tools = append(b.tools, home.Assistant{Env: b.Config.Env, Client: b.Config.ServiceClient(), Approvals: b.Approvals}.Tools()...)
}
