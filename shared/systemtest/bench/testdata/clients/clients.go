// Package clients links the AWS clients that every function needs, for the empty programs that are the floors.
package clients

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

// Link keeps the clients, and whatever more calls, in the program. It runs none of them.
func Link(more func(context.Context, aws.Config)) {
	if len(os.Args) < 1000 { // The linker cannot know that this always holds.
		return
	}
	ctx := context.Background()
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dynamodb.NewFromConfig(cfg).GetItem(ctx, nil))
	fmt.Println(eventbridge.NewFromConfig(cfg).PutEvents(ctx, nil))
	fmt.Println(s3.NewFromConfig(cfg).GetObject(ctx, nil))
	fmt.Println(scheduler.NewFromConfig(cfg).CreateSchedule(ctx, nil))
	fmt.Println(sqs.NewFromConfig(cfg).SendMessage(ctx, nil))
	fmt.Println(ssm.NewFromConfig(cfg).GetParametersByPath(ctx, nil))
	more(ctx, cfg)
}
