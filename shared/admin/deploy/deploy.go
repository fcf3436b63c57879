// Package deploy puts Talaria on AWS by applying the synthesized templates through CloudFormation.
//
// Every step can be repeated, so the remedy for a deploy that was cut short is to run it again.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"talaria/shared/store"
	"talaria/shared/store/cloud"
)

// DefaultStack is the name of the stack of functions. The data is in the stack of that name plus "-data".
const DefaultStack = "talaria"

// The name becomes part of bucket and function names, which are short.
var stackName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,39}$`)

// ErrNotDeployed means that the stack of functions does not exist.
var ErrNotDeployed = errors.New("not deployed")

// CheckStackName refuses a name that some resource could not carry.
func CheckStackName(name string) error {
	if !stackName.MatchString(name) || regexp.MustCompile(`-(data|mail)?$`).MatchString(name) {
		return fmt.Errorf("stack name %.80q must be a lower-case letter, then up to 39 more letters, digits or hyphens, and must not end in -, -data or -mail", name)
	}
	return nil
}

// Target is a stack's name in one account and region.
type Target struct {
	AWS   aws.Config
	Stack string
	// Progress is told of each step.
	Progress io.Writer
}

// Deployment is a pair of stacks that exists.
type Deployment struct {
	Store store.Store
	// URL is the webhook function's, and ends in a slash.
	URL string
	// Bucket holds the blobs.
	Bucket string
	// APIURL is that of the API and the dashboard.
	APIURL string
	// Target is zero unless it was found or applied through one.
	Target    Target
	Resources cloud.Resources
}

// HookURL is where a platform delivers an agent's messages.
func (d *Deployment) HookURL(agent, platform string) string {
	return d.URL + "hooks/" + agent + "/" + platform
}

// FromOutputs returns the deployment whose two stacks have these outputs.
func FromOutputs(cfg aws.Config, outputs map[string]string) (*Deployment, error) {
	resources, err := cloud.FromOutputs(outputs)
	if err != nil {
		return nil, err
	}
	return &Deployment{Store: cloud.New(cfg, resources), URL: outputs["WebhookUrl"], APIURL: outputs["ApiUrl"], Bucket: resources.Bucket, Resources: resources}, nil
}

func (t Target) deployment(outputs map[string]string) (*Deployment, error) {
	found, err := FromOutputs(t.AWS, outputs)
	if err == nil {
		found.Target = t
	}
	return found, err
}

func (t Target) stack(suffix string) stack {
	return stack{cloudformation.NewFromConfig(t.AWS), t.Stack + suffix, t.Progress}
}

// Find returns what is deployed, or ErrNotDeployed.
func (t Target) Find(ctx context.Context) (*Deployment, error) {
	outputs, err := t.Outputs(ctx)
	if err != nil {
		return nil, err
	}
	return t.deployment(outputs)
}

// Apply creates or updates both stacks. Parameters of the template that are not given keep their values.
func (t Target) Apply(ctx context.Context, release *Release, parameters map[string]string) (*Deployment, error) {
	all, err := t.Parameters(ctx)
	if err != nil {
		return nil, err
	}
	maps.Copy(all, parameters)
	bundles, err := t.chooseBundles(ctx, release, all)
	if err != nil {
		return nil, err
	}
	quota, err := t.Quota(ctx)
	if err != nil {
		return nil, err
	}
	if maps.Copy(all, sharesOf(quota).parameters()); release.functions.Parameters[architectureParameter] == nil && quota >= usualQuota {
		all["WorkerConcurrency"] = "498" // The first release's template demands a bound.
	}
	data, err := t.stack("-data").apply(ctx, release.data, nil)
	if err != nil {
		return nil, err
	}
	if err := upload(ctx, cloud.NewS3(t.AWS), data["CodeBucketName"], bundles, all, t.Progress); err != nil {
		return nil, err
	}
	outputs, err := t.stack("").apply(ctx, release.functions, all)
	if err != nil {
		return nil, err
	}
	maps.Copy(outputs, data)
	return t.deployment(outputs)
}

// Destroy deletes the stack of functions, or returns ErrNotDeployed. The table, the buckets and the secrets stay.
func (t Target) Destroy(ctx context.Context) error {
	found, err := t.stack("").describe(ctx)
	if err != nil {
		return err
	}
	if found == nil {
		return t.notDeployed(t.Stack)
	}
	return t.stack("").delete(ctx)
}

func (t Target) notDeployed(name string) error {
	return fmt.Errorf("the stack %s is %w in %s; check --stack and the region", name, ErrNotDeployed, t.AWS.Region)
}
