// Webhook verifies what a chat platform sends, stores it and rings for a worker.
package main

import (
	"github.com/aws/aws-lambda-go/events"

	"talaria/shared/admin/probe"
	"talaria/shared/app/channels"
	"talaria/shared/app/lambdafn"
	"talaria/shared/app/webhook"
	"talaria/shared/store"
)

func main() { lambdafn.Start(channels.Declared(), build, store.Inbound) }

func build(env lambdafn.Environment) lambdafn.Handler[events.LambdaFunctionURLRequest, events.LambdaFunctionURLResponse] {
	return lambdafn.URL(probe.AtWebhook(env.Store, webhook.New(env.Store, env.Configs, env.Log)))
}
