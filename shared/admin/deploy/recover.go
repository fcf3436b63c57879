package deploy

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// usable returns the stack in a state that takes an update, or nil once there is none.
func (s stack) usable(ctx context.Context) (*types.Stack, error) {
	existing, err := s.settled(ctx)
	if err != nil || existing == nil {
		return nil, err
	}
	switch existing.StackStatus {
	// A stack that never came to be, or is half gone, can only be deleted.
	case types.StackStatusRollbackComplete, types.StackStatusRollbackFailed, types.StackStatusReviewInProgress, types.StackStatusDeleteFailed:
		return nil, s.delete(ctx)
	case types.StackStatusUpdateRollbackFailed:
		return s.finishRollback(ctx)
	default:
		return existing, nil
	}
}

// finishRollback first tries it as it is, since the cause may have passed. Then it leaves out what cannot be rolled back, which the update replaces or changes.
func (s stack) finishRollback(ctx context.Context) (*types.Stack, error) {
	fmt.Fprintf(s.progress, "Finishing the failed rollback of the stack %s\n", s.name)
	after, err := s.continueRollback(ctx, nil)
	if err != nil || after.StackStatus != types.StackStatusUpdateRollbackFailed {
		return after, err
	}
	resources, err := s.client.DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{StackName: &s.name})
	if err != nil {
		return nil, fmt.Errorf("list the resources of the stack %s: %w", s.name, err)
	}
	var stuck, causes []string
	for _, resource := range resources.StackResources {
		if id := aws.ToString(resource.LogicalResourceId); resource.ResourceStatus == types.ResourceStatusUpdateFailed {
			stuck, causes = append(stuck, id), append(causes, id+": "+aws.ToString(resource.ResourceStatusReason))
		}
	}
	fmt.Fprintf(s.progress, "Leaving out of the rollback what it failed on: %s\n", strings.Join(causes, "; "))
	if after, err = s.continueRollback(ctx, stuck); err == nil && after.StackStatus == types.StackStatusUpdateRollbackFailed {
		err = fmt.Errorf("the stack %s cannot be rolled back (%s); put that right and run the command again", s.name, strings.Join(causes, "; "))
	}
	return after, err
}

func (s stack) continueRollback(ctx context.Context, skip []string) (*types.Stack, error) {
	if _, err := s.client.ContinueUpdateRollback(ctx, &cloudformation.ContinueUpdateRollbackInput{StackName: &s.name, ResourcesToSkip: skip}); err != nil {
		return nil, fmt.Errorf("roll the stack %s back: %w", s.name, err)
	}
	after, err := s.settled(ctx)
	if err == nil && after == nil {
		err = fmt.Errorf("the stack %s was deleted meanwhile; run the command again", s.name)
	}
	return after, err
}
