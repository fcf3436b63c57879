package main

import (
	"fmt"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsscheduler"

	"talaria/shared/store"
	"talaria/shared/store/cloud"
)

// function describes the Lambda function built from functions/NAME.
type function struct {
	name              string
	memoryMB, seconds float64
	// recursive lets the function's own messages lead back to it more than 16 times.
	recursive bool
	grants    []grant
	// adjust, if set, changes what all functions otherwise have in common.
	adjust func(*awslambda.FunctionProps)
}

// addFunction adds the function Name, with the role NameRole, the log group NameLogs,
// and the parameter NameCode, by which `talaria deploy` knows to upload dist/NAME.
func (s *services) addFunction(f function) awslambda.Function {
	id := strings.ToUpper(f.name[:1]) + f.name[1:]
	logs := pinID(awslogs.NewLogGroup(s.stack, new(id+"Logs"), &awslogs.LogGroupProps{
		LogGroupName:  new("/aws/lambda/" + *inStack("-" + f.name)),
		Retention:     awslogs.RetentionDays_ONE_MONTH,
		RemovalPolicy: awscdk.RemovalPolicy_DESTROY,
	}))
	role := addRole(s.stack, id+"Role", awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil),
		append(f.grants, allow("logs", []string{"CreateLogStream", "PutLogEvents"}, logs.LogGroupArn()))...)
	key := awscdk.NewCfnParameter(s.stack, new(id+"Code"), &awscdk.CfnParameterProps{
		Default: f.name + ".zip", Description: new("The key of the bundle in the code bucket"),
	})
	variables := map[string]*string{cloud.WorkersVariable: s.workers}
	for _, field := range s.Fields() {
		variables[field.Variable] = field.Value
	}
	props := &awslambda.FunctionProps{
		FunctionName: inStack("-" + f.name),
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Architecture: awslambda.Architecture_ARM_64(),
		Handler:      new("bootstrap"),
		Code:         awslambda.Code_FromBucketV2(s.code, key.ValueAsString(), nil),
		MemorySize:   &f.memoryMB,
		Timeout:      awscdk.Duration_Seconds(&f.seconds),
		Environment:  &variables,
		LogGroup:     logs,
		Role:         role,
	}
	if f.recursive {
		props.RecursiveLoop = awslambda.RecursiveLoop_ALLOW
	}
	if f.adjust != nil {
		f.adjust(props)
	}
	added := pinID(awslambda.NewFunction(s.stack, &id, props))
	resource := resourceOf(added)
	resource.AddDeletionOverride(new("DependsOn")) // The role's policy is inline, so its ARN is dependency enough.
	// The SAM CLI finds the local code by these.
	resource.AddMetadata(new("aws:asset:path"), "../../dist/"+f.name)
	resource.AddMetadata(new("aws:asset:property"), "Code")
	return added
}

// addURL opens a function to the internet. It must check its callers itself.
func (s *services) addURL(target awslambda.Function, outputName string, mode awslambda.InvokeMode) {
	url := target.AddFunctionUrl(&awslambda.FunctionUrlOptions{AuthType: awslambda.FunctionUrlAuthType_NONE, InvokeMode: mode})
	output(s.stack, outputName, url.Url())
}

func (s *services) consumeQueue(target awslambda.Function) {
	source := target.AddEventSourceMapping(new("Doorbells"), &awslambda.EventSourceMappingOptions{EventSourceArn: s.queue.QueueArn(), BatchSize: new(1.0)})
	// With any bound, Lambda keeps five pollers running on an idle queue, where it would otherwise keep two.
	resourceOf(source).AddPropertyOverride(new("ScalingConfig"), awscdk.Fn_ConditionIf(differs(s.stack, "BoundsWorkers", s.workers, "0").LogicalId(),
		map[string]*string{"MaximumConcurrency": s.workers}, awscdk.Aws_NO_VALUE()))
}

func (s *services) addSweep(target awslambda.Function) {
	awsscheduler.NewCfnSchedule(s.stack, new("Sweep"), &awsscheduler.CfnScheduleProps{
		ScheduleExpression: new("rate(15 minutes)"),
		FlexibleTimeWindow: &awsscheduler.CfnSchedule_FlexibleTimeWindowProperty{Mode: new("OFF")},
		Target: &awsscheduler.CfnSchedule_TargetProperty{
			Arn: target.FunctionArn(), RoleArn: &s.TimerRole, Input: new(fmt.Sprintf(`{"format":%d,"sweep":true}`, store.Format)),
		},
	})
}
