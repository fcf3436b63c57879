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

	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/state/people"
)

func channelAddCommand(env *environment) *cobra.Command {
	var public, owner string
	cmd := onPlatform("add", "Set up a chat platform", func(ctx context.Context, p platform.Description) error {
		setup := channelSetup{env: env, platform: p, owner: owner, answers: config.Env{}}
		if public != "" {
			base, err := url.Parse(public)
			if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" {
				return usagef("--url takes the public address of `talaria serve`, such as https://agent.example.com")
			}
			route := "/hooks/" + env.agent + "/" + p.Name
			setup.answers[webhookVariable(p)] = strings.TrimSuffix(strings.TrimRight(public, "/"), route) + route
		}
		return setup.run(ctx)
	})
	cmd.Long = "Asks for the platform's credentials, checks them, saves them in the home, registers what the\n" +
		"platform's API allows, and sends a test message. An empty answer keeps the value that is set."
	cmd.Flags().StringVar(&public, "url", "", "the public address of talaria serve; talaria deploy registers its own")
	cmd.Flags().StringVar(&owner, "owner", "", "your own account's id on the platform")
	return cmd
}

type channelSetup struct {
	env      *environment
	platform platform.Description
	owner    string
	// answers are saved once the credentials are proved.
	answers config.Env
}

func (s channelSetup) run(ctx context.Context) error {
	p := s.platform
	parts, err := s.env.agentParts(ctx)
	if err != nil {
		return err
	}
	if err := s.interview(parts.Config.Env); err != nil {
		return err
	}
	cfg := *parts.Config
	cfg.Env = maps.Clone(cfg.Env)
	maps.Copy(cfg.Env, s.answers)
	identity, err := p.Check(ctx, &cfg)
	if err != nil {
		return fmt.Errorf("%w; nothing was saved", err)
	}
	if err := s.env.editSettings(ctx, s.env.agent, func(home *config.Home) error { return s.save(ctx, home, cfg.Env) }); err != nil {
		return err
	}
	registration := platform.Registration{URL: cfg.Env[webhookVariable(p)], Commands: parts.Menu(), Store: parts.Store}
	if stack := s.env.stack; stack != nil {
		registration.URL, registration.Cloud = stack.HookURL(s.env.agent, p.Name), stack.target.Cloud(stack.Bucket)
	}
	instructions, err := p.Connect(ctx, &cfg, identity, registration)
	if err != nil {
		return err
	}
	tested, err := sendTestMessage(ctx, s.env, &cfg, p, "")
	if err != nil {
		s.env.log.Warn(err.Error())
	}
	start := "Start `talaria serve`, or run `talaria deploy`."
	if s.env.stack != nil {
		start = "The stack answers within a minute."
	} else if registration.URL == "" && p.Receiver != nil {
		start = "Run `talaria deploy`, which registers its own address, or start `talaria serve` (--url gives its public address, if it has one)."
	}
	next := strings.Join(slices.DeleteFunc([]string{p.WithoutRelay, tested, instructions, start}, func(line string) bool { return line == "" }), "\n")
	return s.env.show(connection{Name: p.Name, Bot: identity.Name, Next: next}, fmt.Sprintf("%s is set up as %s.\n%s", p.Title, identity.Name, next))
}

func (s channelSetup) interview(current config.Env) (err error) {
	p, lines := s.platform, bufio.NewReader(s.env.in)
	if len(p.Missing(current)) > 0 {
		fmt.Fprintln(s.env.errOut, p.Guide+"\n")
	}
	known := maps.Clone(current)
	for _, variable := range p.Variables {
		if maps.Copy(known, s.answers); variable.Ask == "" || variable.Needless(known) {
			continue
		}
		name, question := variable.Name, variable.Ask
		if current[name] != "" {
			question += " (empty keeps it)"
		}
		if s.answers[name], err = s.ask(lines, question, config.IsSecret(name)); err != nil {
			return err
		}
		if s.answers[name] = cmp.Or(s.answers[name], current[name]); s.answers[name] == "" && variable.Required {
			return fmt.Errorf("%s needs %s: type it when asked, or set it first; nothing was saved", p.Title, name)
		}
	}
	owners := people.NewDirectory(current).OwnerAccounts()
	if s.owner == "" && !slices.ContainsFunc(owners, func(account string) bool { return strings.HasPrefix(account, p.Name+":") }) {
		if s.owner, err = s.ask(lines, "Your own id there (empty to use pairing or /link later)", false); err != nil {
			return err
		}
	}
	if account := people.Account(p.Name, strings.TrimPrefix(s.owner, p.Name+":")); s.owner != "" && !slices.Contains(owners, account) {
		if strings.ContainsAny(s.owner, " ,;*") {
			return fmt.Errorf("%.64q is not one account's id; nothing was saved", s.owner)
		}
		s.answers["TALARIA_OWNER"] = strings.Join(append(owners, account), ",")
	}
	return nil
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

// save also keeps the platform's variables that only the process has, since the others are of no use without them.
func (s channelSetup) save(ctx context.Context, home *config.Home, all config.Env) error {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		_, answered := s.answers[name]
		if all[name] == "" || !answered && !strings.HasPrefix(name, people.Prefix(s.platform.Name)+"_") {
			continue
		}
		if err := home.Set(ctx, s.env.agent, config.ShelfOf(name), name, all[name]); err != nil {
			return err
		}
	}
	return nil
}
