package lambdafn

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"talaria/shared/store"
)

const (
	// heldFor is how long a dead worker's conversation waits. The queue's own timeout is 15 minutes.
	heldFor    = time.Minute
	renewEvery = 20 * time.Second
)

// Doorbells serves the queue. An error leaves the message to be delivered again.
func Doorbells(env Environment, work func(context.Context, store.Doorbell) error) Handler[events.SQSEvent, struct{}] {
	client := sqs.NewFromConfig(env.AWS)
	return func(ctx context.Context, event events.SQSEvent) (struct{}, error) {
		for _, message := range event.Records {
			hide := func(ctx context.Context, length time.Duration) {
				_, err := client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
					QueueUrl: &env.Resources.QueueURL, ReceiptHandle: &message.ReceiptHandle, VisibilityTimeout: int32(length.Seconds()),
				})
				// The work goes on: a second worker is harmless, and a long wait is only slow.
				if err != nil && ctx.Err() == nil {
					env.Log.Warn("cannot change the doorbell's visibility", "error", err)
				}
			}
			if err := answer(ctx, message, work, hide); err != nil {
				return struct{}{}, err
			}
		}
		return struct{}{}, nil
	}
}

func answer(ctx context.Context, message events.SQSMessage, work func(context.Context, store.Doorbell) error,
	hide func(context.Context, time.Duration),
) (err error) {
	failed := true // until work returns, so that a panic counts
	holding, release := context.WithCancel(ctx)
	var holder sync.WaitGroup
	holder.Go(func() { hold(holding, hide) })
	defer func() {
		release()
		holder.Wait()
		if failed {
			receipts, _ := strconv.Atoi(message.Attributes["ApproximateReceiveCount"])
			hide(ctx, min(time.Second<<min(max(receipts, 1), 6), heldFor))
		}
	}()
	bell, err := readDoorbell(message.Body)
	if err == nil {
		err = work(ctx, bell)
	}
	failed = err != nil
	return err
}

func hold(ctx context.Context, hide func(context.Context, time.Duration)) {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for {
		hide(ctx, heldFor)
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func readDoorbell(body string) (bell store.Doorbell, _ error) {
	err := json.Unmarshal([]byte(body), &bell)
	if bell.Format > store.Format {
		return bell, fmt.Errorf("the doorbell was %w", store.ErrNewerFormat)
	}
	if err != nil || bell.Agent == "" || bell.Topic() == "" {
		return bell, fmt.Errorf("the message %.200q is not a doorbell", body)
	}
	return bell, nil
}
