package deploy

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/store/inmemory"
)

// estimate is worked out in docs/performance.md.
const estimate = "Estimated AWS bill, at list prices with no free tier: about $0.46 a month idle, and about $1.09 with 100 turns a day. Models are extra."

// releaseDir is the folder that was named, or the current one if it has been built, or else the one that holds this program.
func releaseDir(named string) string {
	if _, err := os.Stat("infra/cdk.out"); named != "" || err == nil {
		return filepath.Clean(named)
	}
	program, err := os.Executable()
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		return "."
	}
	return filepath.Dir(program)
}

// checkAccount finds, before anything is created, what would leave a deployed bot silent.
func checkAccount(ctx context.Context, target Target, planned *config.Config) error {
	quota, err := target.Quota(ctx)
	if err != nil {
		return err
	}
	if described, _ := llm.New(llm.Options{Config: planned}).Describe(""); strings.HasPrefix(described.Name, "bedrock:") {
		cfg := *planned
		cfg.Env = maps.Clone(cfg.Env)
		cfg.FallbackProviders = nil
		if err := useAccount(ctx, cfg.Env, target); err != nil {
			return err
		}
		models := llm.New(llm.Options{Config: &cfg, Table: inmemory.New().Table})
		if _, err := models.Complete(ctx, llm.Request{Messages: []model.Message{{Role: model.User, Text: "Say: ready"}}}); err != nil {
			return fmt.Errorf("check access to %s in %s: %w", described.Name, target.AWS.Region, err)
		}
	}
	_, err = fmt.Fprintf(target.Progress, "Deploying %s to %s, where the account may run %d functions at once.\n%s\n", target.Stack, target.AWS.Region, quota, estimate)
	return err
}

// useAccount points Bedrock at the stack's account and region, which need not be this shell's.
func useAccount(ctx context.Context, variables config.Env, target Target) error {
	key, err := target.AWS.Credentials.Retrieve(ctx)
	maps.Copy(variables, config.Env{
		"AWS_REGION": target.AWS.Region, "AWS_ACCESS_KEY_ID": key.AccessKeyID, "AWS_SECRET_ACCESS_KEY": key.SecretAccessKey, "AWS_SESSION_TOKEN": key.SessionToken,
	})
	return err
}

// noteBareSandbox says what commands will lack on a stack that has no layer.
func noteBareSandbox(ctx context.Context, target Target, cfg *config.Config) error {
	if backend := cfg.Terminal.Backend; backend == "ssh" || backend == "daytona" {
		return nil
	}
	layer, err := target.SandboxLayer(ctx)
	if err == nil && layer == "" {
		fmt.Fprintln(target.Progress, "The sandbox has bash and Python, but no git, tar, gzip, unzip, find, xargs, diff, patch, make or jq. "+
			"A layer adds them: see --sandbox-layer in docs/sandboxes.md.")
	}
	return err
}
