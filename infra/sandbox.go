package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"

	"talaria/shared/sandbox"
	"talaria/shared/sandbox/lambda"
)

// addSandbox adds the function that runs commands, and returns its name and its lambda.Layer. It has no grant, and knows no resource's name.
func (s *services) addSandbox() (name, layer *string) {
	const transferSeconds, scratchMB = 50, 1024
	added := s.addFunction(function{
		name: "sandbox", memoryMB: lambda.MemoryMB, seconds: sandbox.MaxTimeout.Seconds() + transferSeconds,
		adjust: func(props *awslambda.FunctionProps) {
			// The runtime starts its wrapper in place of Python, so the handler is never looked for.
			props.Runtime, props.Handler = awslambda.Runtime_PYTHON_3_13(), new("unused.unused")
			props.Environment = &map[string]*string{"AWS_LAMBDA_EXEC_WRAPPER": new("/var/task/bootstrap")}
			props.EphemeralStorageSize = awscdk.Size_Mebibytes(new(float64(2*lambda.MaxDiskBytes>>20 + scratchMB)))
			props.TenancyConfig = awslambda.TenancyConfig_PER_TENANT()
		},
	})
	architecture := awscdk.NewCfnParameter(s.stack, new("SandboxArchitecture"), &awscdk.CfnParameterProps{
		Default: "arm64", AllowedValues: &[]*string{new("arm64"), new("x86_64")}, Description: new("That of the sandbox's code and layer; the toolbox is for x86_64"),
	})
	own, hasOwn := optional(s.stack, "SandboxLayer", "The ARN of a layer that takes the place of the toolbox; empty for none")
	key, hasToolbox := optional(s.stack, "SandboxToolbox", "The key of the toolbox in the code bucket; empty for none")
	toolbox := awslambda.NewCfnLayerVersion(s.stack, new("Toolbox"), &awslambda.CfnLayerVersionProps{
		LayerName: inStack("-toolbox"), Content: &awslambda.CfnLayerVersion_ContentProperty{S3Bucket: s.code.BucketName(), S3Key: key},
	})
	toolbox.CfnOptions().SetCondition(hasToolbox)
	awscdk.Validations_Of(s.stack).Acknowledge(&awscdk.Acknowledgment{
		Id: new("CloudFormation-Validate::W1030"), Reason: new("A condition keeps each layer's empty default from being used"),
	})
	resourceOf(added).AddPropertyOverride(new("Architectures"), []*string{architecture.ValueAsString()})
	resourceOf(added).AddPropertyOverride(new("Layers"), awscdk.Fn_ConditionIf(hasOwn.LogicalId(), []*string{own},
		awscdk.Fn_ConditionIf(hasToolbox.LogicalId(), []*string{toolbox.Ref()}, awscdk.Aws_NO_VALUE())))
	return inStack("-sandbox"), awscdk.Fn_ConditionIf(hasOwn.LogicalId(), string(lambda.OwnLayer),
		awscdk.Fn_ConditionIf(hasToolbox.LogicalId(), string(lambda.Toolbox), string(lambda.NoLayer))).ToString()
}
