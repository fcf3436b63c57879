package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"talaria/shared/admin/deploy"
	"talaria/shared/app/agent"
	"talaria/shared/config"
	"talaria/shared/sandbox/lambda"
	"talaria/shared/state/skill"
	"talaria/shared/store"
	"talaria/shared/store/cloud"
)

// remembered is the stack that this home was last deployed to.
type remembered struct {
	Stack   string `json:"stack"`
	Region  string `json:"region"`
	Profile string `json:"profile,omitempty"`
}

// deployed is that stack, reached with the host's AWS credentials.
type deployed struct {
	*deploy.Deployment
	target    deploy.Target
	resources cloud.Resources
}

func (e *environment) rememberedPath() string { return filepath.Join(e.home.Dir, "deployment.json") }

func (e *environment) remember(stack remembered) error {
	data, err := json.Marshal(stack)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(e.home.Dir, 0o700), os.WriteFile(e.rememberedPath(), data, 0o600))
}

// recollect is zero if the home has not been deployed.
func (e *environment) recollect() (stack remembered, err error) {
	data, err := os.ReadFile(e.rememberedPath())
	if errors.Is(err, fs.ErrNotExist) {
		return stack, nil
	}
	if err == nil {
		err = json.Unmarshal([]byte(config.DecodeText(data)), &stack)
	}
	if err != nil {
		return stack, fmt.Errorf("read %s (delete it to forget the deployment): %w", e.rememberedPath(), err)
	}
	return stack, nil
}

// deployment returns the stack that commands act on, or nil if they act on this machine.
func (e *environment) deployment(ctx context.Context) (*deployed, error) {
	if e.local || e.stack != nil {
		return e.stack, nil
	}
	last, err := e.recollect()
	if err != nil || last.Stack == "" {
		return nil, err
	}
	found := &deployed{}
	var outputs map[string]string
	if found.target, err = (&awsFlags{last.Stack, last.Region, last.Profile}).target(ctx, e); err == nil {
		outputs, err = found.target.Outputs(ctx)
	}
	if err == nil {
		found.resources, err = cloud.FromOutputs(outputs)
	}
	if err == nil {
		found.Deployment, err = deploy.FromOutputs(found.target.AWS, outputs)
	}
	if err != nil {
		return nil, fmt.Errorf("reach the stack %s (--local acts on this machine instead): %w", last.Stack, err)
	}
	e.stack = found
	return found, nil
}

// hostOptions builds agents on whichever store commands act on.
func (e *environment) hostOptions(ctx context.Context) (agent.Options, error) {
	stack, err := e.deployment(ctx)
	if err != nil {
		return agent.Options{}, err
	}
	if stack != nil {
		return e.optionsOn(stack), nil
	}
	st, err := e.store(ctx)
	return agent.Options{Store: st, Configs: e.home, Log: e.log}, err
}

func (e *environment) optionsOn(stack *deployed) agent.Options {
	sandbox := lambda.OnAWS(stack.target.AWS, stack.target.Stack+"-sandbox", stack.resources.Bucket, stack.Store.Blobs)
	return agent.Options{
		Store: stack.Store, Configs: config.NewStored(stack.Store, store.Inbound, store.Private), Log: e.log,
		Lambda: true, Sandbox: sandbox.Backend(lambda.MaxDiskBytes), Cache: filepath.Join(e.home.Dir, "cache", stack.target.Stack),
	}
}

// configOf returns any agent's settings.
func (e *environment) configOf(ctx context.Context, name string) (*config.Config, error) {
	stack, err := e.deployment(ctx)
	if err != nil {
		return nil, err
	}
	if stack != nil {
		return e.optionsOn(stack).Configs.Load(ctx, name)
	}
	return e.home.Load(ctx, name)
}

func (e *environment) agents(ctx context.Context) ([]string, error) {
	stack, err := e.deployment(ctx)
	if err != nil || stack == nil {
		return e.home.Agents(), err
	}
	return config.StoredAgents(ctx, stack.Store.Table)
}

// editSettings changes an agent's files and variables. On a stack it changes any copy
// in the home as well, since the next deploy uploads that.
func (e *environment) editSettings(ctx context.Context, name string, edit func(*config.Home) error) error {
	stack, err := e.deployment(ctx)
	if err != nil {
		return err
	}
	if stack == nil {
		return edit(e.home)
	}
	if _, err := e.configOf(ctx, name); err != nil {
		return err
	}
	if err := config.EditStored(ctx, stack.Store, name, edit); err != nil || !slices.Contains(e.home.Agents(), name) {
		return err
	}
	return edit(e.home)
}

// makeSettings is editSettings for an agent that may not exist yet. On a stack it leaves the home alone.
func (e *environment) makeSettings(ctx context.Context, name string, edit func(*config.Home) error) error {
	stack, err := e.deployment(ctx)
	if err != nil {
		return err
	}
	if stack != nil {
		return config.EditStored(ctx, stack.Store, name, func(home *config.Home) error {
			if err := edit(home); err != nil {
				return err
			}
			_, err := skill.EnsureKey(ctx, home, name)
			return err
		})
	}
	if err := os.MkdirAll(e.home.AgentDir(name), 0o700); err != nil {
		return err
	}
	return edit(e.home)
}

func (e *environment) setKey(ctx context.Context, key, value string) error {
	return e.editSettings(ctx, e.agent, func(home *config.Home) error { return home.SetKey(ctx, e.agent, key, value) })
}

// awsFlags choose a deployment.
type awsFlags struct{ stack, region, profile string }

func (f *awsFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.stack, "stack", "", "the CloudFormation stack's name (default: the last one deployed, or "+deploy.DefaultStack+")")
	cmd.Flags().StringVar(&f.region, "region", "", "the AWS region (default: as for the AWS CLI)")
	cmd.Flags().StringVar(&f.profile, "profile", "", "the AWS profile (default: as for the AWS CLI)")
}

func (f *awsFlags) target(ctx context.Context, env *environment) (deploy.Target, error) {
	last, err := env.recollect()
	if err != nil {
		return deploy.Target{}, err
	}
	if f.stack = cmp.Or(f.stack, last.Stack, deploy.DefaultStack); f.stack == last.Stack {
		f.region, f.profile = cmp.Or(f.region, last.Region), cmp.Or(f.profile, last.Profile)
	}
	if err := deploy.CheckStackName(f.stack); err != nil {
		return deploy.Target{}, usageError{err}
	}
	cfg, err := cloud.LoadConfig(ctx, awsconfig.WithRegion(f.region), awsconfig.WithSharedConfigProfile(f.profile))
	if err != nil {
		return deploy.Target{}, fmt.Errorf("read the AWS settings: %w", err)
	}
	if cfg.Region == "" {
		return deploy.Target{}, errors.New("no AWS region is set; give --region, or set AWS_REGION")
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return deploy.Target{}, fmt.Errorf("found no AWS credentials; run `aws configure` or `aws sso login`, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (%w)", err)
	}
	return deploy.Target{AWS: cfg, Stack: f.stack, Progress: env.errOut}, nil
}
