// Emptycommand links the command's AWS clients and does nothing.
package main

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"talaria/shared/systemtest/bench/testdata/clients"
)

func main() {
	clients.Link(func(ctx context.Context, cfg aws.Config) {
		fmt.Println(bedrockruntime.NewFromConfig(cfg).ConverseStream(ctx, nil))
		fmt.Println(cloudformation.NewFromConfig(cfg).DescribeStacks(ctx, nil))
		fmt.Println(cloudwatchlogs.NewFromConfig(cfg).FilterLogEvents(ctx, nil))
		fmt.Println(lambda.NewFromConfig(cfg).Invoke(ctx, nil))
	})
}
