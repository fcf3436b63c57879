package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// maxHops is where Lambda cuts a chain of invocations that cause each other.
const maxHops = 16

// poll hands a queue's messages to handle, so many at once, and deletes those that it accepts.
func (s *stack) poll(url *string, concurrency int, handle func(sqstypes.Message) error) {
	client, slots := s.sqs(), make(chan struct{}, concurrency)
	for s.ctx.Err() == nil {
		slots <- struct{}{}
		// An emulator goes on with the poll of a client that has left, and would hide a message from this stack's successor. So a short poll is seen through.
		out, err := client.ReceiveMessage(s.host.open, &sqs.ReceiveMessageInput{
			QueueUrl: url, WaitTimeSeconds: 1, MessageSystemAttributeNames: []sqstypes.MessageSystemAttributeName{"All"},
		})
		if err != nil {
			s.report("polling", err)
			s.sleep(time.Second)
		}
		if err != nil || len(out.Messages) == 0 {
			<-slots
			continue
		}
		s.running.Go(func() {
			defer func() { <-slots }()
			message := out.Messages[0]
			err := handle(message)
			s.report("a delivery", err)
			if err == nil {
				_, err = client.DeleteMessage(s.host.open, &sqs.DeleteMessageInput{QueueUrl: url, ReceiptHandle: message.ReceiptHandle})
				s.report("deleting a message", err)
			} else if s.host.options.Impatient {
				_, err = client.ChangeMessageVisibility(s.host.open, &sqs.ChangeMessageVisibilityInput{QueueUrl: url, ReceiptHandle: message.ReceiptHandle, VisibilityTimeout: 1})
				s.report("hastening a message", err)
			}
		})
	}
}

type eventSource struct {
	EventSourceArn, FunctionName string
	BatchSize                    int
	Enabled                      *bool
	ScalingConfig                struct{ MaximumConcurrency json.Number }
}

// sourceState is what Lambda lists of an event source.
type sourceState struct {
	UUID, State   string
	ScalingConfig struct {
		MaximumConcurrency int64 `json:",omitempty"`
	}
}

func createEventSource(s *stack, id string, source eventSource) error {
	f, url := s.host.function(source.FunctionName), s.values[source.EventSourceArn]
	if err := s.host.actAs("lambda", f.role(), source.EventSourceArn, "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"); err != nil {
		return err
	}
	queue, err := s.sqs().GetQueueAttributes(s.ctx, &sqs.GetQueueAttributesInput{QueueUrl: &url, AttributeNames: []sqstypes.QueueAttributeName{"VisibilityTimeout"}})
	if err != nil {
		return err
	}
	if hidden, _ := strconv.Atoi(queue.Attributes["VisibilityTimeout"]); hidden < f.Timeout {
		return fmt.Errorf("the queue's visibility timeout, %d s, is less than the function's timeout", hidden)
	}
	if source.BatchSize != 1 {
		return errors.New("the local host delivers batches of 1 only")
	}
	concurrency, _ := source.ScalingConfig.MaximumConcurrency.Int64()
	state := sourceState{UUID: s.physicalName(id), State: "Disabled"}
	state.ScalingConfig.MaximumConcurrency = concurrency
	if f.sources = []sourceState{state}; source.Enabled != nil && !*source.Enabled {
		return nil
	}
	f.sources[0].State = "Enabled"
	var chains sync.Map
	s.running.Go(func() {
		s.poll(&url, cmp.Or(int(concurrency), accountConcurrency), func(message sqstypes.Message) error {
			return f.deliver(message, source.EventSourceArn, &chains)
		})
	})
	return nil
}

// deliver invokes a function with a message. In chains it counts, for each
// message group, the invocations in a row that sent to that group themselves.
func (f *function) deliver(message sqstypes.Message, queueARN string, chains *sync.Map) error {
	group := message.Attributes["MessageGroupId"]
	stored, _ := chains.Load(group)
	hops, _ := stored.(int)
	if hops >= maxHops && f.RecursiveLoop != "Allow" {
		return errors.New("RecursiveInvocationException: Lambda has detected a recursive loop")
	}
	event, err := json.Marshal(events.SQSEvent{Records: []events.SQSMessage{{
		MessageId: *message.MessageId, ReceiptHandle: *message.ReceiptHandle, Body: *message.Body,
		Attributes: message.Attributes, EventSource: "aws:sqs", EventSourceARN: queueARN,
	}}})
	if err != nil {
		return err
	}
	h := f.stack.host
	roleID, before := lookup(h, &h.roles, f.role()).id, len(h.Calls())
	_, err = f.invoke(f.stack.ctx, event)
	if slices.ContainsFunc(h.Calls()[before:], func(c Call) bool {
		return c.Role == roleID && c.Operation == "sqs:SendMessage" && strings.Contains(c.Body, group)
	}) {
		chains.Store(group, hops+1)
	} else {
		chains.Delete(group)
	}
	return err
}

type rule struct {
	EventBusName string
	EventPattern json.RawMessage
	Targets      []struct{ Arn string }
}

// createRule lets the emulator match the pattern, and collects the matches through a queue of the host's own.
func createRule(s *stack, id string, r rule) error {
	name, client := s.physicalName(id), eventbridge.NewFromConfig(s.host.Config(AdminKey))
	queue, err := s.sqs().CreateQueue(s.ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: map[string]string{"VisibilityTimeout": "900"}})
	if err != nil {
		return err
	}
	made, err := client.PutRule(s.ctx, &eventbridge.PutRuleInput{Name: &name, EventBusName: &r.EventBusName, EventPattern: new(string(r.EventPattern))})
	if err != nil {
		return err
	}
	s.define(id, name, *made.RuleArn)
	_, err = client.PutTargets(s.ctx, &eventbridge.PutTargetsInput{
		Rule: &name, EventBusName: &r.EventBusName, Targets: []eventtypes.Target{{Id: new("host"), Arn: new(arn("sqs", name))}},
	})
	s.running.Go(func() {
		s.poll(queue.QueueUrl, accountConcurrency, func(message sqstypes.Message) error {
			for _, target := range r.Targets {
				if f := s.host.function(target.Arn); f != nil && f.permits("lambda:InvokeFunction", "events.amazonaws.com") {
					s.invokeAsync(f, *message.Body)
				} else {
					s.report(id, fmt.Errorf("EventBridge may not invoke %s", target.Arn))
				}
			}
			return nil
		})
	})
	return err
}

// invokeAsync tries three times, as Lambda does, though it waits seconds and not minutes.
func (s *stack) invokeAsync(f *function, event string) {
	s.running.Go(func() {
		for range 3 {
			_, err := f.invoke(s.ctx, []byte(event))
			if s.report(f.name, err); err == nil || !s.sleep(time.Second) {
				return
			}
		}
	})
}
