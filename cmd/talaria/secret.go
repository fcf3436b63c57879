package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
)

type secretCLI struct {
	*environment
	sandbox bool
}

func secretCommand(env *environment) *cobra.Command {
	s := &secretCLI{environment: env}
	command := &cobra.Command{Use: "secret", Short: "Keep secrets, and pass some to the sandbox"}
	command.PersistentFlags().BoolVar(&s.sandbox, "sandbox", false, "the secret is for the owner's commands, and not for the agent")
	command.AddCommand(&cobra.Command{
		Use: "set NAME [VALUE]", Short: "Store a secret; with no VALUE it is read from standard input", Example: "  talaria secret set GITHUB_TOKEN --sandbox",
		Args: cobra.RangeArgs(1, 2), RunE: withAdmin(env, s.set),
	}, &cobra.Command{
		Use: "list", Short: "List the names of the secrets", Args: cobra.NoArgs, RunE: withAdmin(env, s.list),
	}, &cobra.Command{
		Use: "remove NAME", Short: "Remove a secret; with --sandbox, only the one that commands get", Args: cobra.ExactArgs(1), RunE: withAdmin(env, s.remove),
	})
	return command
}

func (s *secretCLI) set(ctx context.Context, site admin.Admin, args []string) (err error) {
	secret, value := admin.Secret{Name: args[0], Sandbox: s.sandbox}, strings.Join(args[1:], "")
	if err := secret.Check(); err != nil {
		return err
	}
	if value == "" || value == "-" {
		if value, err = readSecret(s.environment, secret.Name); err != nil {
			return fmt.Errorf("read the value: %w", err)
		}
	}
	if err := site.SetSecret(ctx, admin.Host(), secret, value); err != nil {
		return err
	}
	return s.show(secret, secret.Name+" is stored for "+userOf(secret)+".")
}

func userOf(secret admin.Secret) string {
	if secret.Sandbox {
		return "the sandbox"
	}
	return "the agent"
}

func (s *secretCLI) list(ctx context.Context, site admin.Admin, _ []string) error {
	secrets, err := site.Secrets(ctx, admin.Host())
	if err != nil {
		return err
	}
	secrets = slices.DeleteFunc(secrets, func(secret admin.Secret) bool { return s.sandbox && !secret.Sandbox })
	return printList(s.environment, secrets, []string{"NAME", "FOR"}, func(secret admin.Secret) []string { return []string{secret.Name, userOf(secret)} })
}

func (s *secretCLI) remove(ctx context.Context, site admin.Admin, args []string) error {
	secret := admin.Secret{Name: args[0], Sandbox: s.sandbox}
	if err := site.RemoveSecret(ctx, admin.Host(), secret); err != nil {
		return err
	}
	return s.show(secret, secret.Name+" is removed.")
}
