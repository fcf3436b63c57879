package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"

	"talaria/shared/store"
)

// consumeEvents invokes a function for each of Talaria's own events on the stack's bus.
func (s *services) consumeEvents(target awslambda.Function) {
	rule := awsevents.NewCfnRule(s.stack, new("Learning"), &awsevents.CfnRuleProps{
		EventBusName: s.bus.EventBusName(),
		EventPattern: map[string][]string{"detail-type": {store.TurnCompleted, store.LearningDue, store.ProbeSent}},
		Targets:      []*awsevents.CfnRule_TargetProperty{{Id: new("review"), Arn: target.FunctionArn()}},
	})
	awslambda.NewCfnPermission(s.stack, new("LearningPermission"), &awslambda.CfnPermissionProps{
		Action: new("lambda:InvokeFunction"), FunctionName: target.FunctionArn(), Principal: new("events.amazonaws.com"), SourceArn: rule.AttrArn(),
	})
}
