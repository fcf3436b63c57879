// Emptywebhook is a function that links the webhook's SDKs and does nothing.
package main

import (
	"context"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"

	"talaria/shared/systemtest/bench/testdata/clients"
)

func main() {
	clients.Link(func(context.Context, aws.Config) {})
	lambda.Start(func() {})
}
