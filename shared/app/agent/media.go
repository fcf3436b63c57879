package agent

import (
	"context"

	"talaria/shared/channel"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
	"talaria/shared/tool/homeassistant"
	"talaria/shared/tool/media"
)

func (a *Agent) mediaService() media.Service {
	return media.Service{
		Config: a.Config, Services: a.Config.ServiceClient(), Web: a.Config.Dialer().Client(), Workspace: a.Workspace, Meter: a.payFor,
		Complete: func(ctx context.Context, request llm.Request) (llm.Response, error) {
			return a.Models.Complete(ctx, request)
		},
	}
}

func (b *builder) media() {
	service := b.mediaService()
	b.tools = append(b.tools, service.Tools()...)
	if service.CanTranscribe() == nil {
		b.Attachments.Transcribe = func(ctx context.Context, scene conversation.Scene, file channel.File) (string, error) {
			return service.Transcribe(ctx, scene, file.Name, file.Data)
		}
	}
	b.tools = append(b.tools, homeassistant.Assistant{Env: b.Config.Env, Client: b.Config.ServiceClient(), Approvals: b.Approvals}.Tools()...)
}
