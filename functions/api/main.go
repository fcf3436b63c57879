// Api serves the OpenAI-compatible API and the dashboard from a streaming function URL.
package main

import (
	"net/http"

	"talaria/shared/app/agent"
	"talaria/shared/app/api"
	"talaria/shared/app/declared"
	"talaria/shared/app/lambdafn"
	"talaria/shared/config"
	"talaria/shared/store"
)

func main() { lambdafn.Start(declared.All(), build, store.Inbound, store.Private) }

func build(env lambdafn.Environment) lambdafn.StreamHandler {
	// Checking a token is not metered, or a stranger could add to the bill of any agent that they name.
	tokens := env.Store.Table
	return lambdafn.Streaming(func(env lambdafn.Environment) http.Handler {
		host := agent.NewHost(agent.Options{Store: env.Store, Configs: env.Configs, Lambda: true, Log: env.Log})
		return api.New(api.Options{Host: host, Table: tokens, KeyAgent: config.MainAgent, Lambda: true, Log: env.Log})
	})(env)
}
