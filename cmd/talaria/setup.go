package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"talaria/shared/app/channels"
	"talaria/shared/config"
	"talaria/shared/state/schedule"
)

// setup asks for each thing in turn. An empty answer keeps what is there, so it can be run again.
func (e *environment) setup(ctx context.Context) error {
	e.station.Local = true
	if err := ensureModel(ctx, e); err != nil {
		return err
	}
	cfg, err := e.config(ctx)
	if err != nil {
		return err
	}
	// A byte at a time, so that `channel add` finds its own answers still unread.
	answers := bufio.NewReader(oneByte{e.in})
	ask := func(question, usual string, save func(string) error) error {
		for {
			fmt.Fprintf(e.errOut, "%s [%s]: ", question, cmp.Or(usual, "skip"))
			line, readErr := answers.ReadString('\n')
			answer := cmp.Or(strings.TrimSpace(line), usual)
			if answer == "" {
				return nil
			}
			err := save(answer)
			if err == nil || readErr != nil {
				return err
			}
			fmt.Fprintln(e.errOut, e.redact(err.Error()))
		}
	}
	set := func(key string) func(string) error {
		return func(value string) error { return saveKey(ctx, e, key, value) }
	}
	for _, step := range []struct {
		question, usual string
		save            func(string) error
	}{
		{"Your time zone", schedule.Named(cfg.Location()).String(), set("timezone")},
		{"The most to spend on models in a day, in dollars", fmt.Sprint(float64(*cmp.Or(cfg.Budget.DailyUSD, config.Defaults().Budget.DailyUSD))), func(amount string) error {
			return set("budget.daily_usd")(strings.Trim(amount, "$ "))
		}},
		{"A chat platform (" + strings.Join(channels.Names(), ", ") + ")", "", func(name string) error { return e.addChannel(ctx, name) }},
	} {
		if err := ask(step.question, step.usual, step.save); err != nil {
			return err
		}
	}
	// Adding a channel may have added an account.
	if cfg, err = e.config(ctx); err != nil {
		return err
	}
	if err := ask("Your own accounts, such as telegram:123456789", cfg.Env["TALARIA_OWNER"], set("TALARIA_OWNER")); err != nil {
		return err
	}
	_, err = fmt.Fprintln(e.out, "All set. `talaria chat` talks here, `talaria serve` answers from this machine, and `talaria deploy` puts it on AWS.")
	return err
}

func (e *environment) addChannel(ctx context.Context, name string) error {
	inner := &environment{in: e.in, out: e.out, errOut: e.errOut, environ: e.environ}
	if run(ctx, []string{"channel", "add", name, "--local", "--agent", e.agent}, inner) != 0 {
		return fmt.Errorf("%s was not added; try again, or press Enter to skip", name)
	}
	return nil
}

type oneByte struct{ io.Reader }

func (o oneByte) Read(into []byte) (int, error) { return o.Reader.Read(into[:1]) }
