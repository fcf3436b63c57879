package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"talaria/shared/admin"
	"talaria/shared/model/llm"
)

// ensureModel returns nil once the agent has a usable model. If none is set up, it
// offers to set one up at a terminal, and otherwise says what to set. Load the config after it.
func ensureModel(ctx context.Context, env *environment) error {
	cfg, err := env.config(ctx)
	if err != nil {
		return err
	}
	_, err = llm.New(llm.Options{Config: cfg}).Describe("")
	keyboard, typed := terminalOf(env.in)
	if !errors.Is(err, llm.ErrNoModel) || !typed {
		return err
	}
	// In raw mode Ctrl-C ends the reading and not the process, so the echo is always restored.
	before, err := term.MakeRaw(keyboard)
	if err != nil {
		return fmt.Errorf("prepare the terminal: %w", err)
	}
	err = firstRun(ctx, env, term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{env.in, env.errOut}, ""))
	return errors.Join(err, term.Restore(keyboard, before))
}

func firstRun(ctx context.Context, env *environment, screen *term.Terminal) error {
	choice, err := chooseFrom(screen, "No model is set up yet.", []string{
		"Enter a provider's API key", "Use a local server (Ollama, llama.cpp, vLLM)", "Take a short offline tour (scripted, not a real model)",
	})
	if err == nil {
		err = []func(context.Context, *environment, *term.Terminal) error{takeKey, takeServer, takeTour}[choice](ctx, env, screen)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("no model was set up; run this again, or see `talaria model list`")
	}
	return err
}

func takeKey(ctx context.Context, env *environment, screen *term.Terminal) error {
	presets := slices.DeleteFunc(llm.Presets(), func(p llm.Preset) bool { return !p.NeedsKey() })
	var titles []string
	for _, p := range presets {
		titles = append(titles, p.Title)
	}
	choice, err := chooseFrom(screen, "Whose key is it?", titles)
	if err != nil {
		return err
	}
	p, key := presets[choice], ""
	if p.BaseURL == "" {
		if err := takeAddress(ctx, env, screen, p.URLVariable, ""); err != nil {
			return err
		}
	}
	for key == "" || strings.Contains(key, " ") {
		if key, err = screen.ReadPassword(p.Keys[0] + " (hidden): "); err != nil {
			return err
		}
		key = strings.Trim(key, " \t\"'")
	}
	if err := saveKey(ctx, env, p.Keys[0], key); err != nil {
		return err
	}
	return adoptModel(ctx, env, screen, p.ID)
}

func takeServer(ctx context.Context, env *environment, screen *term.Terminal) error {
	if err := takeAddress(ctx, env, screen, "providers.custom.base_url", "http://127.0.0.1:11434/v1"); err != nil {
		return err
	}
	name, err := askFor(screen, "The model's name", "", func(name string) bool { return !strings.Contains(name, " ") })
	if err != nil {
		return err
	}
	return adoptModel(ctx, env, screen, "custom:"+name)
}

// takeTour saves nothing, so that the next run asks again.
func takeTour(_ context.Context, env *environment, _ *term.Terminal) error {
	env.model = "demo"
	return env.open()
}

func takeAddress(ctx context.Context, env *environment, screen *term.Terminal, setting, usual string) error {
	address, err := askFor(screen, "Base URL, with http:// or https://", usual, func(address string) bool {
		return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
	})
	if err != nil {
		return err
	}
	return saveKey(ctx, env, setting, address)
}

func adoptModel(ctx context.Context, env *environment, screen *term.Terminal, name string) error {
	site, err := env.admin(ctx)
	if err != nil {
		return err
	}
	chosen, err := site.SetModel(ctx, admin.Host(), name)
	if err == nil {
		fmt.Fprintf(screen, "Saved in %s. The model is %s; `talaria model set` changes it.\n", env.home.AgentDir(env.agent), chosen.Name)
	}
	return err
}

func chooseFrom(screen *term.Terminal, question string, options []string) (int, error) {
	fmt.Fprintln(screen, question)
	for i, option := range options {
		fmt.Fprintf(screen, "%3d. %s\n", i+1, option)
	}
	number := 0
	_, err := askFor(screen, fmt.Sprintf("Choose 1 to %d", len(options)), "", func(answer string) bool {
		number, _ = strconv.Atoi(answer)
		return number >= 1 && number <= len(options)
	})
	return number - 1, err
}

// askFor asks until the answer is valid. An empty answer means the usual one, if there is one.
func askFor(screen *term.Terminal, question, usual string, valid func(string) bool) (string, error) {
	if usual != "" {
		question += " [" + usual + "]"
	}
	screen.SetPrompt(question + ": ")
	for {
		line, err := screen.ReadLine()
		if err != nil {
			return "", err
		}
		if answer := cmp.Or(strings.TrimSpace(line), usual); answer != "" && valid(answer) {
			return answer, nil
		}
	}
}
