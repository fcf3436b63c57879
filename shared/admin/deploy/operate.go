package deploy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"talaria/shared/store/cloud"
)

// Outputs returns those of both stacks, or ErrNotDeployed.
func (t Target) Outputs(ctx context.Context) (map[string]string, error) {
	outputs := map[string]string{}
	for _, s := range []stack{t.stack(""), t.stack("-data")} {
		found, err := s.describe(ctx)
		if err != nil {
			return nil, err
		}
		if found == nil || len(found.Outputs) == 0 {
			return nil, t.notDeployed(s.name)
		}
		maps.Copy(outputs, outputsOf(found))
	}
	return outputs, nil
}

// Parameters are those of the stack of functions. There are none if it does not exist.
func (t Target) Parameters(ctx context.Context) (map[string]string, error) {
	found, err := t.stack("").describe(ctx)
	return parametersOf(found), err
}

// DeadLetters is the queue of doorbells that no worker could answer.
type DeadLetters struct {
	client *sqs.Client
	url    *string
}

// DeadLetters finds that queue through the one that feeds it.
func (t Target) DeadLetters(ctx context.Context, resources cloud.Resources) (DeadLetters, error) {
	client := sqs.NewFromConfig(t.AWS)
	text, err := attribute(ctx, client, &resources.QueueURL, types.QueueAttributeNameRedrivePolicy)
	var policy struct{ DeadLetterTargetArn string }
	if err == nil {
		err = json.Unmarshal([]byte(text), &policy)
	}
	if err != nil {
		return DeadLetters{}, fmt.Errorf("find the dead-letter queue: %w", err)
	}
	arn := policy.DeadLetterTargetArn
	found, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: new(arn[strings.LastIndex(arn, ":")+1:])})
	if err != nil {
		return DeadLetters{}, fmt.Errorf("find the dead-letter queue: %w", err)
	}
	return DeadLetters{client, found.QueueUrl}, nil
}

func attribute(ctx context.Context, client *sqs.Client, url *string, name types.QueueAttributeName) (string, error) {
	out, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: url, AttributeNames: []types.QueueAttributeName{name}})
	if err != nil {
		return "", err
	}
	return out.Attributes[string(name)], nil
}

// Count is approximate, as all of SQS's counts are.
func (d DeadLetters) Count(ctx context.Context) (int, error) {
	text, err := attribute(ctx, d.client, d.url, types.QueueAttributeNameApproximateNumberOfMessages)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

// Clear empties the queue. It loses nothing: the work that they rang for is still due in the table.
func (d DeadLetters) Clear(ctx context.Context) error {
	_, err := d.client.PurgeQueue(ctx, &sqs.PurgeQueueInput{QueueUrl: d.url})
	if _, again := errors.AsType[*types.PurgeQueueInProgress](err); again {
		return nil
	}
	return err
}
