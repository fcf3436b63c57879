package cloud

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	schedulertypes "github.com/aws/aws-sdk-go-v2/service/scheduler/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"talaria/shared/store"
)

// EventSource is the source of every event on the bus; its detail type is the Event's Type.
const EventSource = "talaria"

// AWS does not say what becomes of a schedule in the past, so none is set sooner than this.
const soonestTimer = 3 * time.Second

// encodeSignal is JSON without the two characters that JSON allows and SQS does not.
func encodeSignal[T store.Doorbell | store.Alarm | store.Event](signal T) *string {
	data, _ := json.Marshal(signal) // Strings and numbers cannot fail.
	return new(strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`).Replace(string(data)))
}

// digest turns any texts into 64 characters that SQS and Scheduler accept as a name.
func digest(parts ...string) *string {
	return new(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%+q", parts))))
}

type queue struct {
	client  *sqs.Client
	url     *string
	workers int
}

func (q queue) Ring(ctx context.Context, bell store.Doorbell) error {
	bell.Format = store.Format
	_, err := q.client.SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl:               q.url,
		MessageBody:            encodeSignal(bell),
		MessageGroupId:         digest(bell.Lane(q.workers)),
		MessageDeduplicationId: new(rand.Text()),
	})
	return explain(err, "queue "+*q.url)
}

type timers struct {
	client    *scheduler.Client
	resources Resources
}

func (t timers) Set(ctx context.Context, key store.Key, at time.Time) error {
	if err := key.Validate(); err != nil {
		return err
	}
	name := digest(key.Partition, key.Sort, at.UTC().Format(time.RFC3339Nano))
	if soonest := time.Now().Add(soonestTimer); at.Before(soonest) {
		at = soonest
	}
	roundedUp := at.Add(time.Second - 1).UTC()
	_, err := t.client.CreateSchedule(ctx, &scheduler.CreateScheduleInput{
		Name:                  name,
		GroupName:             &t.resources.TimerGroup,
		ScheduleExpression:    new(roundedUp.Format("at(2006-01-02T15:04:05)")),
		FlexibleTimeWindow:    &schedulertypes.FlexibleTimeWindow{Mode: schedulertypes.FlexibleTimeWindowModeOff},
		ActionAfterCompletion: schedulertypes.ActionAfterCompletionDelete,
		Target: &schedulertypes.Target{
			Arn:     &t.resources.TimerTarget,
			RoleArn: &t.resources.TimerRole,
			Input:   encodeSignal(store.Alarm{Format: store.Format, Key: key}),
		},
	})
	if hasCode(err, "ConflictException") {
		return nil
	}
	return explain(err, "schedule group "+t.resources.TimerGroup)
}

type bus struct {
	client *eventbridge.Client
	name   *string
}

func (b bus) Publish(ctx context.Context, event store.Event) error {
	event.Format = store.Format
	out, err := b.client.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: []eventtypes.PutEventsRequestEntry{{
		EventBusName: b.name, Source: new(EventSource), DetailType: &event.Type, Detail: encodeSignal(event),
	}}})
	if err == nil && out.FailedEntryCount > 0 {
		err = fmt.Errorf("event %s was refused", event.Type)
		for _, entry := range out.Entries {
			err = fmt.Errorf("%w: %s %s", err, aws.ToString(entry.ErrorCode), aws.ToString(entry.ErrorMessage))
		}
	}
	return explain(err, "bus "+*b.name)
}
