package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
	"talaria/shared/model"
	"talaria/shared/model/llm"
)

func modelCommand(env *environment) *cobra.Command {
	show := func(cmd *cobra.Command, _ []string) error { return showModel(cmd.Context(), env) }
	command := &cobra.Command{Use: "model", Short: "Show, list and choose models", Args: cobra.NoArgs, RunE: show}
	command.AddCommand(
		&cobra.Command{Use: "show", Short: "Show the main model and its fallbacks", Args: cobra.NoArgs, RunE: show},
		&cobra.Command{
			Use: "list [PROVIDER]", Short: "List the providers, or one provider's models", Args: cobra.MaximumNArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				if len(args) == 0 {
					return listProviders(cmd.Context(), env)
				}
				return listModels(cmd.Context(), env, args[0])
			},
		},
		&cobra.Command{
			Use: "set PROVIDER[:MODEL]", Short: "Save the main model in config.yaml", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error { return setModel(cmd.Context(), env, args[0]) },
		},
		&cobra.Command{
			Use: "reset", Short: "Put pooled keys that are cooling down back in use", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error { return resetKeys(cmd.Context(), env) },
		},
	)
	return command
}

type modelView struct {
	Name      string       `json:"name"`
	Window    int          `json:"window"`
	Price     *model.Price `json:"price"`
	Assumed   bool         `json:"price_assumed,omitempty"`
	Retires   string       `json:"retires,omitempty"`
	Fallbacks []string     `json:"fallbacks,omitempty"`
}

func viewOfModel(d llm.Description) modelView {
	return modelView{Name: d.Name, Window: d.Window, Price: d.Price, Assumed: d.PriceAssumed, Retires: d.Retires}
}

func (v modelView) price() string {
	if v.Price == nil {
		return "unknown"
	}
	price := fmt.Sprintf("$%g in, $%g out", v.Price.Input, v.Price.Output)
	if v.Assumed {
		return "unknown, so counted at the provider's dearest: " + price
	}
	return price
}

type providerView struct {
	ID           string `json:"id"`
	KeyVariable  string `json:"key_variable"`
	Keys         int    `json:"keys"`
	DefaultModel string `json:"default_model"`
}

func showModel(ctx context.Context, env *environment) error {
	cfg, err := env.config(ctx)
	if err != nil {
		return err
	}
	models := llm.New(llm.Options{Config: cfg})
	chosen, err := models.Describe("")
	if err != nil {
		return err
	}
	view := viewOfModel(chosen)
	text := fmt.Sprintf("%s\nWindow: %d tokens\nPrice of a million tokens: %s", view.Name, view.Window, view.price())
	if view.Retires != "" {
		text += "\nRetirement date: " + view.Retires
	}
	for i, choice := range cfg.FallbackProviders {
		fallback, err := models.DescribeChoice(choice)
		if err != nil {
			fmt.Fprintf(env.errOut, "Fallback %d cannot be used: %v\n", i+1, err)
			continue
		}
		view.Fallbacks = append(view.Fallbacks, fallback.Name)
		text += "\nFallback: " + fallback.Name
	}
	return env.show(view, text)
}

func listProviders(ctx context.Context, env *environment) error {
	cfg, err := env.config(ctx)
	if err != nil {
		return err
	}
	models := llm.New(llm.Options{Config: cfg})
	var views []providerView
	for _, p := range models.Providers() {
		views = append(views, providerView{p.ID, cmp.Or(p.Keys...), models.KeyCount(p), p.Model})
	}
	return printList(env, views, []string{"PROVIDER", "KEY VARIABLE", "KEYS SET", "DEFAULT MODEL"}, func(v providerView) []string {
		return []string{v.ID, cmp.Or(v.KeyVariable, "-"), strconv.Itoa(v.Keys), cmp.Or(v.DefaultModel, "-")}
	})
}

// storedModels is for the commands that read the table or ask a provider.
func storedModels(ctx context.Context, env *environment) (*llm.Service, error) {
	parts, err := env.agentParts(ctx)
	if err != nil {
		return nil, err
	}
	return parts.Models, nil
}

func listModels(ctx context.Context, env *environment, provider string) error {
	models, err := storedModels(ctx, env)
	if err != nil {
		return err
	}
	known, err := models.Catalogue(ctx, provider)
	if err != nil {
		return err
	}
	var views []modelView
	for _, d := range known {
		views = append(views, viewOfModel(d))
	}
	return printList(env, views, []string{"MODEL", "WINDOW", "PRICE OF A MILLION TOKENS"}, func(v modelView) []string {
		return []string{v.Name, strconv.Itoa(v.Window), v.price()}
	})
}

func setModel(ctx context.Context, env *environment, name string) error {
	site, err := env.admin(ctx)
	if err != nil {
		return err
	}
	chosen, err := site.SetModel(ctx, admin.Host(), name)
	if err != nil {
		return err
	}
	cfg, err := env.config(ctx)
	if err != nil {
		return err
	}
	if override := cfg.Env["TALARIA_MODEL"]; override != "" && override != chosen.Name {
		fmt.Fprintf(env.errOut, "TALARIA_MODEL is set to %s, which overrides this until you unset it.\n", override)
	}
	return env.show(viewOfModel(chosen), "The main model is now "+chosen.Name+".")
}

func resetKeys(ctx context.Context, env *environment) error {
	models, err := storedModels(ctx, env)
	if err != nil {
		return err
	}
	count, err := models.ResetKeys(ctx)
	if err != nil {
		return err
	}
	return env.show(map[string]int{"reset": count}, fmt.Sprintf("Cool-downs ended: %d.", count))
}
