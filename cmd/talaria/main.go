// Talaria is a personal AI agent. This command chats with it, serves it on one machine and deploys it to AWS.
package main

import (
	"context"
	"os"

	"talaria/shared/app/agent"
	"talaria/shared/sandbox/local"
)

func main() {
	local.Launch(os.Args)
	agent.IsolateParsers(os.Args)
	os.Exit(run(context.Background(), os.Args[1:], &environment{in: os.Stdin, out: os.Stdout, errOut: os.Stderr, environ: os.Environ()}))
}
