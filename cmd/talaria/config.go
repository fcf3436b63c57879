package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"talaria/shared/admin"
	"talaria/shared/config"
	"talaria/shared/store"
)

func configCommand(env *environment) *cobra.Command {
	command := &cobra.Command{Use: "config", Short: "Read and change settings"}
	command.AddCommand(configGetCommand(env), configSetCommand(env))
	return command
}

func configGetCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:     "get [KEY]",
		Short:   "Show the value in force of a setting or a variable, or all settings",
		Example: "  talaria config get agent.max_turns\n  talaria config get OPENAI_API_KEY",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := env.config(cmd.Context())
			if err != nil {
				return err
			}
			key := strings.Join(args, "")
			if config.IsVariable(key) {
				return showVariable(env, cfg, key)
			}
			node, err := cfg.Get(key)
			if err != nil {
				return err
			}
			return showSetting(env, node)
		},
	}
}

func showVariable(env *environment, cfg *config.Config, name string) error {
	value := cfg.Env[name]
	if value == "" {
		return fmt.Errorf("%s is not set; set it with `talaria config set %[1]s VALUE`", name)
	}
	if cfg.Declared.IsSecret(name) {
		value = config.Mask(value)
	}
	return env.show(value, value)
}

func showSetting(env *environment, node *yaml.Node) error {
	var value any
	if err := node.Decode(&value); err != nil {
		return err
	}
	if node.Kind == yaml.ScalarNode {
		return env.show(value, node.Value)
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return err
	}
	return env.show(value, text.String())
}

func configSetCommand(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "set KEY VALUE",
		Short: "Change a setting in config.yaml, or a variable in .env",
		Long: "Change a setting in config.yaml, or a variable in .env. Secrets always go to .env.\n" +
			"A VALUE of - is read from standard input, which keeps it out of the shell's history.",
		Example: "  talaria config set timezone Europe/Lisbon\n  talaria config set OPENAI_API_KEY - < key.txt",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			// Flags after the value were left alone along with it.
			if err := cmd.Flags().Parse(args[2:]); err != nil || cmd.Flags().NArg() > 0 {
				return usagef("give one KEY and one VALUE, and quote a value that has spaces")
			}
			key, value := args[0], args[1]
			if value == "-" {
				data, err := io.ReadAll(io.LimitReader(env.in, 4*store.MaxSecretBytes))
				if err != nil {
					return fmt.Errorf("read the value: %w", err)
				}
				value = config.DecodeText(data)
			}
			return setKey(cmd, env, key, strings.TrimSpace(value))
		},
	}
	// A value may start with a dash, as the id of a Telegram group does.
	command.Flags().SetInterspersed(false)
	return command
}

func setKey(cmd *cobra.Command, env *environment, key, value string) error {
	if err := saveKey(cmd.Context(), env, key, value); err != nil {
		return err
	}
	return showKey(env, key, value)
}

func showKey(env *environment, key, value string) error {
	if env.home.Declared.IsSecret(key) {
		value = config.Mask(value)
	}
	if env.home.Process[key] != "" {
		fmt.Fprintf(env.errOut, "%s is also set in the environment, which wins over .env.\n", key)
	}
	return env.show(map[string]string{"key": key, "value": value}, key+" = "+value)
}

func saveKey(ctx context.Context, env *environment, key, value string) error {
	site, err := env.admin(ctx)
	if err != nil {
		return err
	}
	return site.SetKey(ctx, admin.Host(), key, value)
}
