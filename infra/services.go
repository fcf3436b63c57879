package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsscheduler"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"talaria/shared/store/cloud"
)

const (
	workerSeconds = 900
	// timerFunction is the function that timers and the sweep invoke.
	timerFunction = "scheduler"
)

// services is what the functions share.
type services struct {
	stack awscdk.Stack
	cloud.Resources
	queue awssqs.Queue
	bus   awsevents.EventBus
	code  awss3.IBucket
	// workers is the bound on the worker, by which whoever rings the queue chooses a lane.
	workers *string
}

func addServices(stack awscdk.Stack) *services {
	s := &services{
		stack: stack,
		queue: addQueue(stack),
		bus:   pinID(awsevents.NewEventBus(stack, new("Bus"), &awsevents.EventBusProps{EventBusName: inStack("-bus")})),
		code:  awss3.Bucket_FromBucketName(stack, new("CodeBucket"), fromData("CodeBucketName")),
	}
	s.workers = awscdk.NewCfnParameter(stack, new("WorkerConcurrency"), &awscdk.CfnParameterProps{
		Type: new("Number"), Default: 3, MinValue: new(0.0), MaxValue: new(1000.0),
		Description: new("How many conversations are worked on at once: 3 suits a new account's quota of 10, and 0 sets no bound"),
	}).ValueAsString()
	output(stack, cloud.WorkersOutput, s.workers)
	// The target is named and not referred to, because its own variables hold this ARN.
	target := arn("lambda", "function:"+*inStack("-" + timerFunction))
	timerRole := addRole(stack, "TimerRole",
		awsiam.NewServicePrincipal(new("scheduler.amazonaws.com"), &awsiam.ServicePrincipalOpts{
			Conditions: &map[string]any{"StringEquals": map[string]*string{"aws:SourceAccount": awscdk.Aws_ACCOUNT_ID()}},
		}),
		allow("lambda", []string{"InvokeFunction"}, target))
	s.Resources = cloud.Resources{
		Table:       *fromData("TableName"),
		Bucket:      *fromData("BucketName"),
		QueueURL:    *s.queue.QueueUrl(),
		Bus:         *s.bus.EventBusName(),
		TimerGroup:  *awsscheduler.NewCfnScheduleGroup(stack, new("Timers"), &awsscheduler.CfnScheduleGroupProps{Name: inStack("-timers")}).Ref(),
		TimerTarget: *target,
		TimerRole:   *timerRole.RoleArn(),
		SecretsPath: "/talaria/" + *inStack(""),
	}
	for _, field := range s.Fields() {
		if field.Value != &s.Table && field.Value != &s.Bucket { // These are outputs of the data stack.
			output(stack, field.Output, field.Value)
		}
	}
	return s
}

func addQueue(stack awscdk.Stack) awssqs.Queue {
	fortnight := awscdk.Duration_Days(new(14.0))
	dead := pinID(awssqs.NewQueue(stack, new("DeadLetters"), &awssqs.QueueProps{
		Fifo: new(true), RetentionPeriod: fortnight, Encryption: awssqs.QueueEncryption_SQS_MANAGED,
	}))
	addAlarm(stack, dead)
	return pinID(awssqs.NewQueue(stack, new("Queue"), &awssqs.QueueProps{
		Fifo: new(true), RetentionPeriod: fortnight, Encryption: awssqs.QueueEncryption_SQS_MANAGED,
		// This lifts the limit of 300 calls a second, at the same price. Each ring has its own id, so nothing else changes.
		DeduplicationScope: awssqs.DeduplicationScope_MESSAGE_GROUP, FifoThroughputLimit: awssqs.FifoThroughputLimit_PER_MESSAGE_GROUP_ID,
		// Lambda demands the function's timeout at least. The worker shortens it for the message that it holds.
		VisibilityTimeout: awscdk.Duration_Seconds(new(float64(workerSeconds))),
		// Throttled invocations count as receipts too, so the engine counts its own attempts.
		DeadLetterQueue: &awssqs.DeadLetterQueue{Queue: dead, MaxReceiveCount: new(20.0)},
	}))
}

// addAlarm adds nothing unless there is an address to tell, since an alarm is billed by the month.
func addAlarm(stack awscdk.Stack, dead awssqs.Queue) {
	email, wanted := optional(stack, "AlarmEmail", "Where to report dead letters; empty for no alarm")
	topic := awssns.NewCfnTopic(stack, new("AlarmTopic"), nil)
	subscription := awssns.NewCfnSubscription(stack, new("AlarmSubscription"), &awssns.CfnSubscriptionProps{
		TopicArn: topic.Ref(), Protocol: new("email"), Endpoint: email,
	})
	alarm := pinID(awscloudwatch.NewAlarm(stack, new("DeadLetterAlarm"), &awscloudwatch.AlarmProps{
		AlarmDescription:  new("A doorbell failed 20 times. The worker's log says why; the sweep keeps trying its conversation."),
		Metric:            dead.MetricApproximateNumberOfMessagesVisible(nil),
		Threshold:         new(1.0),
		EvaluationPeriods: new(1.0),
		TreatMissingData:  awscloudwatch.TreatMissingData_NOT_BREACHING,
	}))
	resourceOf(alarm).AddPropertyOverride(new("AlarmActions"), []*string{topic.Ref()})
	for _, resource := range []awscdk.CfnResource{topic, subscription, resourceOf(alarm)} {
		resource.CfnOptions().SetCondition(wanted)
	}
}
