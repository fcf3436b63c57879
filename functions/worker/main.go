// Worker answers a doorbell by running one slice of that conversation's turn.
package main

import (
	"os"

	"github.com/aws/aws-lambda-go/events"

	"talaria/shared/app/agent"
	"talaria/shared/app/declared"
	"talaria/shared/app/lambdafn"
	"talaria/shared/sandbox/lambda"
	"talaria/shared/store"
)

func main() {
	agent.IsolateParsers(os.Args)
	lambdafn.Start(declared.All(), lambdafn.Metered(build), store.Inbound, store.Private)
}

func build(env lambdafn.Environment) lambdafn.Handler[events.SQSEvent, struct{}] {
	sandbox := lambda.OnAWS(env.AWS, os.Getenv(lambda.Variable), env.Resources.Bucket, env.Store.Blobs)
	host := agent.NewHost(agent.Options{Store: env.Store, Configs: env.Configs, Lambda: true, Sandbox: sandbox.Backend(lambda.MaxDiskBytes), Log: env.Log})
	return lambdafn.Doorbells(env, host.Work)
}
