package agent

import (
	"context"

	"talaria/shared/tool/web"
)

func (b *builder) web() {
	search := web.Search{Backend: b.Config.Web.Backend, Env: b.Config.Env, Client: b.Config.ServiceClient(), Meter: b.payFor}
	extract := web.Extract{Client: b.Config.Dialer().Client(), Keep: func(ctx context.Context, session, text string) (string, error) {
		return b.Conversations.StoreResult(ctx, session, b.Redact(text))
	}}
	b.tools = append(b.tools, search.Tool(), extract.Tool())
}
