package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"talaria/shared/admin"
	"talaria/shared/channel/client"
	"talaria/shared/config"
	"talaria/shared/frontend/batch"
	"talaria/shared/state/token"
	"talaria/shared/tool"
)

type batchOptions struct {
	batch.Batch
	file, name, folder, distribution string
	samples                          int
	resume                           bool
}

func batchCommand(env *environment) *cobra.Command {
	var o batchOptions
	command := &cobra.Command{
		Use: "batch [FILE]", Short: "Run a JSON Lines file of prompts, and write ShareGPT trajectories", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.file = cmp.Or(strings.Join(args, ""), o.file); o.file == "" {
				return usagef(`name a file with a line such as {"prompt": "Hello"} for each prompt`)
			}
			if o.name = cmp.Or(o.name, strings.TrimSuffix(filepath.Base(o.file), filepath.Ext(o.file))); !filepath.IsLocal(o.name) {
				return usagef("--run-name must be the name of a folder; --output-dir says where it goes")
			}
			if o.Size < 1 || o.Workers < 1 || o.Workers > 64 || o.Profile.MaxCalls < 1 || o.samples < 0 {
				return usagef("--batch-size, --max-turns and --max-samples must be positive, and --num-workers from 1 to 64")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return o.run(ctx, env)
		},
	}
	flags := command.Flags()
	// Hermes writes these flags with underscores.
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	flags.StringVar(&o.file, "dataset-file", "", "the same as FILE")
	flags.StringVar(&o.name, "run-name", "", "the run's folder (default: the file's name)")
	flags.StringVar(&o.folder, "output-dir", "data", "where the run's folder goes")
	flags.BoolVar(&o.resume, "resume", false, "skip the prompts that are done, and try the failed ones again")
	flags.StringVar(&o.distribution, "distribution", "default", "the toolsets' chances: a name, or a list such as web=0.5,terminal")
	flags.Uint64Var(&o.Seed, "seed", 0, "the seed for sampling toolsets")
	flags.IntVar(&o.Size, "batch-size", 100, "prompts in each batch file")
	flags.IntVar(&o.Workers, "num-workers", 4, "prompts that run at once; on a deployment it is one")
	flags.IntVar(&o.samples, "max-samples", 0, "take only the first so many prompts")
	flags.IntVar(&o.Profile.MaxCalls, "max-turns", 10, "model calls for each prompt")
	flags.StringVar(&o.Profile.Model, "model", "", "the model, as provider:model")
	flags.StringVar(&o.Profile.Instructions, "ephemeral-system-prompt", "", "instructions that are used, but not written out")
	flags.BoolVar(&o.Profile.Yolo, "yolo", false, "approve every action, which is otherwise refused")
	return command
}

func (o batchOptions) run(ctx context.Context, env *environment) error {
	data, err := readLimited(o.file, batch.MaxDatasetBytes)
	if err != nil {
		return err
	}
	prompts, err := batch.ParseDataset(config.DecodeText(data))
	if err != nil {
		return fmt.Errorf("%s: %w; nothing was run", o.file, err)
	}
	prompts = prompts[:min(len(prompts), cmp.Or(o.samples, len(prompts)))]
	if err := o.prepare(ctx, env); err != nil {
		return err
	}
	statistics, err := env.station.Batch(ctx, env.agent, o.Batch, prompts)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted; --resume goes on from here")
	case err == nil && statistics.Failed > 0:
		err = fmt.Errorf("%d of %d prompts failed; --resume tries them again", statistics.Failed, statistics.Prompts)
	}
	return errors.Join(err, env.show(statistics, fmt.Sprintf("Completed %d, partial %d, failed %d, dropped %d. The trajectories are in %s.",
		statistics.Completed, statistics.Partial, statistics.Failed, statistics.Dropped, filepath.Join(o.Output.Dir, "trajectories.jsonl"))))
}

func (o *batchOptions) prepare(ctx context.Context, env *environment) error {
	parts, err := env.agentParts(ctx)
	if err != nil {
		return err
	}
	if _, err := parts.Models.Describe(o.Profile.Model); err != nil {
		return err
	}
	o.Client, o.Tools, o.Progress = client.New(parts.Conversations, token.Owner()), parts.Engine.Tools.All(), env.progressBar
	o.Distribution, err = batch.ParseDistribution(o.distribution, func(name string) bool {
		return name != "" && slices.ContainsFunc(o.Tools, func(t tool.Tool) bool { return t.In([]string{name}) })
	})
	if err != nil {
		return admin.Invalid(err)
	}
	o.Output, err = batch.OpenOutput(filepath.Join(o.folder, o.name), o.resume)
	return err
}
