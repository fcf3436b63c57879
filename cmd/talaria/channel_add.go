package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"talaria/shared/admin"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
)

func channelAddCommand(env *environment) *cobra.Command {
	var public, owner string
	cmd := onPlatform(env, "add", "Set up a chat platform", func(ctx context.Context, site admin.Admin, p platform.Description) error {
		if base, err := url.Parse(public); public != "" && (err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http") {
			return usagef("--url takes the public address of `talaria serve`, such as https://agent.example.com")
		}
		return channelSetup{env: env, platform: p, owner: owner, public: public}.run(ctx, site)
	})
	cmd.Long = "Asks for the platform's credentials, checks them, saves them in the home, registers what the\n" +
		"platform's API allows, and sends a test message. An empty answer keeps the value that is set."
	cmd.Flags().StringVar(&public, "url", "", "the public address of talaria serve; talaria deploy registers its own")
	cmd.Flags().StringVar(&owner, "owner", "", "your own account's id on the platform")
	return cmd
}

type channelSetup struct {
	env           *environment
	platform      platform.Description
	owner, public string
}

func (s channelSetup) run(ctx context.Context, site admin.Admin) error {
	p := s.platform
	cfg, err := site.Site.Load(ctx, site.Agent)
	if err != nil {
		return err
	}
	setup, err := s.interview(cfg)
	if err != nil {
		return err
	}
	made, err := site.ConnectChannel(ctx, admin.Host(), p, setup)
	if err != nil {
		return err
	}
	tested, err := made.SendTest(ctx, "")
	if err != nil {
		s.env.log.Warn(err.Error())
	}
	start := "Start `talaria serve`, or run `talaria deploy`."
	if made.Route.Cloud != nil {
		start = "The stack answers within a minute."
	} else if made.Route.URL == "" && p.Receiver != nil {
		start = "Run `talaria deploy`, which registers its own address, or start `talaria serve` (--url gives its public address, if it has one)."
	}
	made.Next = strings.Join(slices.DeleteFunc([]string{p.WithoutRelay, tested, made.Next, start}, func(line string) bool { return line == "" }), "\n")
	return s.env.show(made, fmt.Sprintf("%s is set up as %s.\n%s", p.Title, made.Bot, made.Next))
}

func (s channelSetup) interview(cfg *config.Config) (setup admin.ChannelSetup, err error) {
	p, lines, known := s.platform, bufio.NewReader(s.env.in), maps.Clone(cfg.Env)
	setup = admin.ChannelSetup{Answers: config.Env{}, PublicURL: s.public}
	if len(p.Missing(known)) > 0 {
		fmt.Fprintln(s.env.errOut, p.Guide+"\n")
	}
	for _, variable := range p.Variables {
		if variable.Ask == "" || variable.Needless(known) {
			continue
		}
		name, question := variable.Name, variable.Ask
		if known[name] != "" {
			question += " (empty keeps it)"
		}
		if setup.Answers[name], err = s.ask(lines, question, variable.Secret); err != nil {
			return setup, err
		}
		if known[name] = cmp.Or(setup.Answers[name], known[name]); known[name] == "" && variable.Required {
			return setup, fmt.Errorf("%s needs %s: type it when asked, or set it first; nothing was saved", p.Title, name)
		}
	}
	own, _ := admin.Accounts(cfg, p.Name)
	if s.owner == "" && len(own) == 0 {
		s.owner, err = s.ask(lines, "Your own id there (empty to use pairing or /link later)", false)
	}
	if s.owner != "" {
		setup.Own = append(own, s.owner)
	}
	return setup, err
}

// ask takes the end of the input for an empty answer.
func (s channelSetup) ask(lines *bufio.Reader, question string, secret bool) (answer string, err error) {
	fmt.Fprint(s.env.errOut, question+": ")
	keyboard, typed := terminalOf(s.env.in)
	if typed && secret {
		var hidden []byte
		hidden, err = term.ReadPassword(keyboard)
		answer = string(hidden)
	} else if answer, err = lines.ReadString('\n'); errors.Is(err, io.EOF) {
		err = nil
	}
	if !typed || secret {
		fmt.Fprintln(s.env.errOut)
	}
	return strings.TrimSpace(strings.TrimPrefix(answer, "\uFEFF")), err
}
