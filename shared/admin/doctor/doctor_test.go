package doctor

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"talaria/shared/app/channels"
	"talaria/shared/channel"
	"talaria/shared/channel/telegram"
	"talaria/shared/channel/telegram/telegramtest"
	"talaria/shared/model/modeltest"
	"talaria/shared/store"
	"talaria/shared/systemtest/agenttest"
)

type patient struct {
	yaml               string
	env                map[string]string
	reply              modeltest.Reply
	hook               string
	quota, deadLetters int
	then               func(*agenttest.World)
}

func TestEachPlantedFaultIsNamedWithARemedy(t *testing.T) {
	for want, plant := range map[string]func(*patient){
		"":                             func(*patient) {},
		"settings: config.yaml":        func(p *patient) { p.yaml = "modle: x" },
		"suspension":                   func(p *patient) { p.env["TALARIA_SUSPENDED"] = "true" },
		"model":                        func(p *patient) { p.reply = modeltest.Reply{Status: 401, Error: "bad key"} },
		"budget":                       func(p *patient) { p.yaml = "budget: {daily_usd: 0}\nmodel_prices: {custom:test: {input: 1}}" },
		"telegram: ":                   func(p *patient) { p.env["TELEGRAM_BOT_TOKEN"], p.hook = "1:"+strings.Repeat("x", 35), "" },
		"telegram people":              func(p *patient) { p.env["TELEGRAM_ALLOWED_USERS"] = "" },
		"telegram webhook: no webhook": func(p *patient) { p.hook = "" },
		"telegram webhook: the bot":    func(p *patient) { p.hook = "https://elsewhere.example/hook" },
		"quota":                        func(p *patient) { p.quota = 5 },
		"dead letters":                 func(p *patient) { p.deadLetters = 2 },
		"turns: stuck": func(p *patient) {
			p.then = func(w *agenttest.World) {
				input := w.Input("owner", "hello")
				input.Received = time.Now().Add(-time.Hour)
				w.Send(input)
			}
		},
		"deliveries": func(p *patient) {
			p.then = func(w *agenttest.World) {
				w.Chat.Fault = func(channel.Outgoing) (bool, error) { return false, channel.ErrRejected }
				w.Ask("hello")
			}
		},
		"skills": func(p *patient) {
			p.then = func(w *agenttest.World) {
				_, _ = w.Store.Blobs.Put(t.Context(), "main/skills/shared/x/SKILL.md", nil, store.BlobCondition{})
			}
		},
	} {
		const address = "https://stack.example/hooks/main/telegram"
		bot := telegramtest.New(t)
		p := patient{env: map[string]string{"TELEGRAM_ALLOWED_USERS": "42"}, reply: modeltest.Reply{Text: "ready"}, hook: address, quota: 10, then: func(*agenttest.World) {}}
		maps.Copy(p.env, bot.Env())
		plant(&p)
		w := agenttest.New(t, agenttest.Setup{Script: modeltest.Sequence(p.reply), YAML: p.yaml, Env: p.env})
		if client, _ := telegram.NewClient(w.Config); p.hook != "" {
			_ = client.SetWebhook(t.Context(), p.hook, telegramtest.Secret)
		}
		p.then(w)
		failures := ""
		for _, finding := range (Doctor{Agent: w.Agent().Admin(), Platforms: channels.All(), Stack: &Stack{
			HookURL:     func(string, string) string { return address },
			Quota:       func(context.Context) (int, error) { return p.quota, nil },
			DeadLetters: func(context.Context) (int, error) { return p.deadLetters, nil },
		}}).Examine(t.Context()) {
			if !finding.OK && finding.Remedy != "" {
				failures += fmt.Sprintf("%s: %s\n", finding.Check, finding.Detail)
			}
		}
		if !strings.HasPrefix(failures, want) || want == "" && failures != "" {
			t.Errorf("want %q to fail first, got:\n%s", want, failures)
		}
	}
}
