package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"talaria/shared/admin"
	"talaria/shared/config"
	"talaria/shared/store/cloud"
)

// Choice names a stack. What is empty is as for the last deploy, or else as for the AWS CLI.
type Choice struct {
	Stack   string `json:"stack"`
	Region  string `json:"region"`
	Profile string `json:"profile,omitempty"`
}

func choicePath(home *config.Home) string { return filepath.Join(home.Dir, "deployment.json") }

func (c Choice) remember(home *config.Home) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(home.Dir, 0o700), os.WriteFile(choicePath(home), data, 0o600))
}

// lastChoice is zero if the home has not been deployed.
func lastChoice(home *config.Home) (last Choice, err error) {
	data, err := os.ReadFile(choicePath(home))
	if errors.Is(err, fs.ErrNotExist) {
		return last, nil
	}
	if err == nil {
		err = json.Unmarshal([]byte(config.DecodeText(data)), &last)
	}
	if err != nil {
		return last, fmt.Errorf("read %s (delete it to forget the deployment): %w", choicePath(home), err)
	}
	return last, nil
}

// Last finds the stack that a home was last deployed to, or returns nil if there is none.
func Last(ctx context.Context, home *config.Home, progress io.Writer) (*Deployment, error) {
	last, err := lastChoice(home)
	if err != nil || last.Stack == "" {
		return nil, err
	}
	var found *Deployment
	target, err := last.Target(ctx, home, progress)
	if err == nil {
		found, err = target.Find(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("reach the stack %s (--local acts on this machine instead): %w", last.Stack, err)
	}
	return found, nil
}

// Target fills in what the choice left empty, and finds the host's AWS credentials.
func (c *Choice) Target(ctx context.Context, home *config.Home, progress io.Writer) (Target, error) {
	last, err := lastChoice(home)
	if err != nil {
		return Target{}, err
	}
	if c.Stack = cmp.Or(c.Stack, last.Stack, DefaultStack); c.Stack == last.Stack {
		c.Region, c.Profile = cmp.Or(c.Region, last.Region), cmp.Or(c.Profile, last.Profile)
	}
	if err := CheckStackName(c.Stack); err != nil {
		return Target{}, admin.Invalid(err)
	}
	cfg, err := cloud.LoadConfig(ctx, awsconfig.WithRegion(c.Region), awsconfig.WithSharedConfigProfile(c.Profile))
	if err != nil {
		return Target{}, fmt.Errorf("read the AWS settings: %w", err)
	}
	if c.Region = cfg.Region; c.Region == "" {
		return Target{}, errors.New("no AWS region is set; give --region, or set AWS_REGION")
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return Target{}, fmt.Errorf("found no AWS credentials; run `aws configure` or `aws sso login`, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (%w)", err)
	}
	return Target{AWS: cfg, Stack: c.Stack, Progress: progress}, nil
}
