package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/store/inmemory"
)

// checkBedrock calls every Bedrock model that the settings name, with the host's credentials.
// The first call to another company's model subscribes the account to it, which the functions' roles may not do.
func checkBedrock(ctx context.Context, target Target, planned *config.Config) error {
	choices := slices.Concat([]config.ModelChoice{{}, {Model: planned.Delegation.Model}}, planned.FallbackProviders, slices.Collect(maps.Values(planned.Auxiliary)))
	const task = "deploy"
	called := map[string]bool{}
	for _, choice := range choices {
		cfg := *planned
		cfg.Env, cfg.FallbackProviders, cfg.Auxiliary = maps.Clone(cfg.Env), nil, map[string]config.ModelChoice{task: choice}
		if err := useAccount(ctx, cfg.Env, target); err != nil {
			return err
		}
		models := llm.New(llm.Options{Config: &cfg, Table: inmemory.New().Table})
		described, _ := models.DescribeChoice(choice) // One that cannot be reached at all is no Bedrock model.
		if !strings.HasPrefix(described.Name, "bedrock:") || called[described.Name] {
			continue
		}
		called[described.Name] = true
		region := cfg.Env["AWS_REGION"]
		if region != target.AWS.Region {
			region += " (the agent's AWS_REGION names it; without that, the worker would use the stack's region)"
		}
		fmt.Fprintf(target.Progress, "Calling %s in %s\n", described.Name, region)
		if _, err := models.Complete(ctx, llm.Request{Task: task, Messages: []model.Message{{Role: model.User, Text: "Say: ready"}}}); err != nil {
			return fmt.Errorf("check access to %s in %s: %w", described.Name, region, err)
		}
	}
	return nil
}

// useAccount points Bedrock at the stack's account, and at the region that the worker will use. Neither need be this shell's.
func useAccount(ctx context.Context, variables config.Env, target Target) error {
	key, err := target.AWS.Credentials.Retrieve(ctx)
	maps.Copy(variables, config.Env{
		"AWS_REGION":        cmp.Or(variables["AWS_REGION"], variables["AWS_DEFAULT_REGION"], target.AWS.Region),
		"AWS_ACCESS_KEY_ID": key.AccessKeyID, "AWS_SECRET_ACCESS_KEY": key.SecretAccessKey, "AWS_SESSION_TOKEN": key.SessionToken,
	})
	return err
}
