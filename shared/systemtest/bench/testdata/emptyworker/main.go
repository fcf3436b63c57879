// Emptyworker is a function that links the worker's SDKs and does nothing.
package main

import (
	"context"
	"fmt"

	runtime "github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"talaria/shared/systemtest/bench/testdata/clients"
)

func main() {
	clients.Link(func(ctx context.Context, cfg aws.Config) {
		fmt.Println(bedrockruntime.NewFromConfig(cfg).ConverseStream(ctx, nil))
		fmt.Println(lambda.NewFromConfig(cfg).Invoke(ctx, nil))
		fmt.Println(mcp.NewClient(nil, nil).Connect(ctx, nil, nil))
	})
	runtime.Start(func() {})
}
