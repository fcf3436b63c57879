package deploy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"
)

const pollEvery = 3 * time.Second

type stack struct {
	client   *cloudformation.Client
	name     string
	progress io.Writer
}

// CloudFormation has one error code for most things, so only its words tell them apart.
func says(err error, words string) bool {
	failure, ok := errors.AsType[smithy.APIError](err)
	return ok && strings.Contains(failure.ErrorMessage(), words)
}

// describe returns nil if there is no such stack.
func (s stack) describe(ctx context.Context) (*types.Stack, error) {
	out, err := s.client.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &s.name})
	if says(err, "does not exist") || err == nil && len(out.Stacks) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("look up the stack %s: %w", s.name, err)
	}
	return &out.Stacks[0], nil
}

// settled describes the stack once nothing is happening to it.
func (s stack) settled(ctx context.Context) (*types.Stack, error) {
	for {
		found, err := s.describe(ctx)
		if err != nil || found == nil || !strings.HasSuffix(string(found.StackStatus), "_IN_PROGRESS") {
			return found, err
		}
		if found.StackStatus == types.StackStatusReviewInProgress {
			return found, nil // An unexecuted change set holds it there for ever.
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return nil, fmt.Errorf("stopped waiting for the stack %s, which goes on by itself: %w", s.name, ctx.Err())
		}
	}
}

// apply creates or updates the stack, and returns its outputs.
func (s stack) apply(ctx context.Context, t template, parameters map[string]string) (map[string]string, error) {
	existing, err := s.usable(ctx)
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	err = s.start(ctx, t, existing, parameters, token)
	if says(err, "No updates are to be performed") {
		fmt.Fprintf(s.progress, "The stack %s is up to date\n", s.name)
		return outputsOf(existing), nil
	}
	if err != nil {
		return nil, fmt.Errorf("apply the stack %s: %w", s.name, err)
	}
	result, err := s.settled(ctx)
	if err != nil {
		return nil, err
	}
	if result == nil || result.StackStatus != types.StackStatusCreateComplete && result.StackStatus != types.StackStatusUpdateComplete {
		return nil, s.failure(ctx, token)
	}
	return outputsOf(result), nil
}

func (s stack) start(ctx context.Context, t template, existing *types.Stack, given map[string]string, token string) (err error) {
	values := parametersOf(existing)
	maps.Copy(values, given)
	// A release from before a parameter existed can be deployed again.
	maps.DeleteFunc(values, func(name, _ string) bool { return t.Parameters[name] == nil })
	var parameters []types.Parameter
	for name, value := range values {
		parameters = append(parameters, types.Parameter{ParameterKey: &name, ParameterValue: &value})
	}
	capabilities := []types.Capability{types.CapabilityCapabilityIam}
	if existing == nil {
		fmt.Fprintf(s.progress, "Creating the stack %s\n", s.name)
		_, err = s.client.CreateStack(ctx, &cloudformation.CreateStackInput{
			StackName: &s.name, TemplateBody: &t.body, Parameters: parameters, Capabilities: capabilities,
			ClientRequestToken: &token, RetainExceptOnCreate: new(true),
		})
		return err
	}
	_, err = s.client.UpdateStack(ctx, &cloudformation.UpdateStackInput{
		StackName: &s.name, TemplateBody: &t.body, Parameters: parameters, Capabilities: capabilities, ClientRequestToken: &token,
	})
	if err == nil {
		fmt.Fprintf(s.progress, "Updating the stack %s\n", s.name)
	}
	return err
}

func (s stack) delete(ctx context.Context) error {
	if existing, err := s.settled(ctx); err != nil || existing == nil {
		return err
	}
	fmt.Fprintf(s.progress, "Deleting the stack %s\n", s.name)
	token := rand.Text()
	if _, err := s.client.DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &s.name, ClientRequestToken: &token}); err != nil {
		return fmt.Errorf("delete the stack %s: %w", s.name, err)
	}
	left, err := s.settled(ctx)
	if left != nil {
		return s.failure(ctx, token)
	}
	return err
}

// failure quotes the first thing that went wrong in the operation with this token. The rest followed from it.
func (s stack) failure(ctx context.Context, token string) error {
	cause := "see its events in the CloudFormation console"
	if out, err := s.client.DescribeStackEvents(ctx, &cloudformation.DescribeStackEventsInput{StackName: &s.name}); err == nil {
		for _, event := range out.StackEvents { // newest first
			if aws.ToString(event.ClientRequestToken) == token && strings.HasSuffix(string(event.ResourceStatus), "_FAILED") {
				cause = aws.ToString(event.LogicalResourceId) + ": " + aws.ToString(event.ResourceStatusReason)
			}
		}
	}
	return fmt.Errorf("the stack %s failed (%s); put that right and run the command again", s.name, cause)
}

func outputsOf(s *types.Stack) map[string]string {
	outputs := map[string]string{}
	for _, output := range s.Outputs {
		outputs[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	return outputs
}

// parametersOf is empty for a stack that is nil.
func parametersOf(s *types.Stack) map[string]string {
	values := map[string]string{}
	if s != nil {
		for _, parameter := range s.Parameters {
			values[aws.ToString(parameter.ParameterKey)] = aws.ToString(parameter.ParameterValue)
		}
	}
	return values
}
