package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/app/channels"
	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/email"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/state/people"
)

func channelCommand(env *environment) *cobra.Command {
	var to string
	list := &cobra.Command{
		Use: "list", Short: "Show the chat platforms, and which are set up", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return listChannels(cmd.Context(), env) },
	}
	test := onPlatform("test", "Check a platform's credentials, and send a test message", func(ctx context.Context, p platform.Description) error {
		return testChannel(ctx, env, p, to)
	})
	test.Flags().StringVar(&to, "to", "", "the chat or account to write to (default: the owner's)")
	remove := onPlatform("remove", "Delete a platform's credentials from the home", func(ctx context.Context, p platform.Description) error {
		return removeChannel(ctx, env, p)
	})
	group := &cobra.Command{Use: "channel", Short: "Set up chat platforms"}
	group.AddCommand(channelAddCommand(env), list, test, remove)
	return group
}

func onPlatform(verb, summary string, run func(context.Context, platform.Description) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: summary, Args: platformAnd(0), ValidArgs: channels.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := channels.Find(args[0])
			if err != nil {
				return err
			}
			return run(cmd.Context(), p)
		},
	}
}

type channelRow struct {
	Name         string   `json:"name"`
	Configured   bool     `json:"configured"`
	Missing      []string `json:"missing,omitempty"`
	WithoutRelay string   `json:"without_relay"`
}

func listChannels(ctx context.Context, env *environment) error {
	cfg, err := env.config(ctx)
	if err != nil {
		return err
	}
	var rows []channelRow
	for _, p := range channels.All() {
		row := channelRow{Name: p.Name, WithoutRelay: p.WithoutRelay}
		if p.Begun(cfg.Env) {
			row.Missing = p.Missing(cfg.Env)
			row.Configured = len(row.Missing) == 0
		}
		rows = append(rows, row)
	}
	return printList(env, rows, []string{"NAME", "STATUS", "NOTE"}, func(r channelRow) []string {
		status := "not set up"
		if r.Configured {
			status = "set up"
		} else if len(r.Missing) > 0 {
			status = "lacks " + strings.Join(r.Missing, ", ")
		}
		return []string{r.Name, status, r.WithoutRelay}
	})
}

func testChannel(ctx context.Context, env *environment, p platform.Description, to string) error {
	cfg, err := env.config(ctx)
	if err != nil {
		return err
	}
	identity, err := p.Check(ctx, cfg)
	if err != nil {
		return err
	}
	outcome, err := sendTestMessage(ctx, env, cfg, p, to)
	if err != nil {
		return err
	}
	return env.show(connection{Name: p.Name, Bot: identity.Name, Next: outcome}, fmt.Sprintf("%s knows the agent as %s. %s", p.Title, identity.Name, outcome))
}

// sendTestMessage says what it did.
func sendTestMessage(ctx context.Context, env *environment, cfg *config.Config, p platform.Description, to string) (string, error) {
	st, err := env.store(ctx)
	if err != nil {
		return "", err
	}
	known, err := people.Store{Config: cfg, Table: st.Table}.Directory(ctx)
	if err != nil {
		return "", err
	}
	for _, account := range known.OwnerAccounts() {
		if id, ok := strings.CutPrefix(account, p.Name+":"); ok {
			to = cmp.Or(to, id)
		}
	}
	if to = cmp.Or(to, cfg.Env[people.Prefix(p.Name)+"_HOME_CHANNEL"]); to == "" {
		return "No test message was sent, since the owner has no account there; name a chat with `talaria channel test " + p.Name + " --to ID`.", nil
	}
	sender, err := p.Sender(cfg, st)
	if err == nil {
		piece := sender.Split("This is a test message from Talaria.")[0]
		_, err = sender.Send(ctx, channel.Outgoing{To: messaging.Address{Platform: p.Name, Chat: to}, Kind: messaging.Notice, Piece: piece, Key: rand.Text(), Last: true})
	}
	if err != nil {
		return "", fmt.Errorf("the test message to %s failed (on most platforms, you must write to the bot first): %w", to, err)
	}
	return "A test message went to " + to + ".", nil
}

// webhookVariable remembers the address that `channel add` registered.
func webhookVariable(p platform.Description) string { return people.Prefix(p.Name) + "_WEBHOOK_URL" }

func removeChannel(ctx context.Context, env *environment, p platform.Description) error {
	cfg, err := env.config(ctx)
	if err != nil {
		return err
	}
	if !p.Begun(cfg.Env) {
		return errors.New(p.Title + " is not set up; `talaria channel list` shows what is")
	}
	if url := cfg.Env[webhookVariable(p)]; url != "" && p.Unregister != nil {
		if err := p.Unregister(ctx, cfg, url); err != nil {
			env.log.Warn("could not remove the webhook", "error", err)
		}
	}
	if p.Name == email.Platform && env.stack != nil && env.agent == config.MainAgent {
		if err := env.stack.target.StopMail(ctx); err != nil {
			return err
		}
	}
	for _, variable := range append(p.Variables, platform.Variable{Name: webhookVariable(p)}) {
		if err := env.editSettings(ctx, env.agent, func(home *config.Home) error { return home.Delete(ctx, env.agent, variable.Shelf, variable.Name) }); err != nil {
			return err
		}
		if env.home.Process[variable.Name] != "" {
			env.log.Warn(variable.Name + " is still set in the environment")
		}
	}
	return env.show(channelRow{Name: p.Name, WithoutRelay: p.WithoutRelay},
		p.Title+" is removed; its allow-list and conversations stay.")
}
