// Package webhook builds the handler that chat platforms call. It links no model code.
package webhook

import (
	"log/slog"
	"net/http"

	"talaria/shared/app/channels"
	"talaria/shared/config"
	"talaria/shared/frontend/gateway"
	"talaria/shared/frontend/relay"
	"talaria/shared/frontend/trigger"
	"talaria/shared/store"
)

// New serves POST /hooks/AGENT/PLATFORM, the routes of event triggers, and GET /health. It needs only the inbound shelf of variables.
func New(st store.Store, configs config.Source, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	door := gateway.New(st, configs, channels.All(), log)
	mux.Handle("/", door)
	mux.Handle(relay.Pattern, relay.Handler{Table: st.Table, Configs: configs, Accept: door.Accept, Log: log})
	mux.Handle(trigger.Pattern, trigger.Handler{Store: st, Configs: configs, Log: log})
	return mux
}
