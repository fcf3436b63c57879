package admin_test

import (
	"strings"
	"testing"

	"talaria/shared/admin"
	"talaria/shared/channel/telegram"
	"talaria/shared/channel/telegram/telegramtest"
	"talaria/shared/config"
	"talaria/shared/store"
)

func TestAMemberWhoWasRemovedOnAStackStaysOutAfterADeploy(t *testing.T) {
	w, ctx := newWorld(t, true), t.Context()
	must(t, w.home.Delete(ctx, config.MainAgent, store.Inbound, "TALARIA_OWNER"))
	must(t, w.home.Edit(config.MainAgent, func(d *config.Draft) error { return d.SetAll(telegramtest.New(t).Env()) }))
	w.deploy()
	dashboard := w.Admin
	dashboard.Site = admin.Stack{Storage: w.store, Declared: w.home.Declared}
	must(t, second(dashboard.ConnectChannel(ctx, owner, telegram.Describe(), admin.ChannelSetup{Own: []string{"1"}, Members: new([]string{})})))
	w.deploy()
	main := w.agent(config.MainAgent)
	if _, allowed, err := main.Holder(ctx, "telegram:7"); err != nil || allowed || main.Config.Env["TALARIA_OWNER"] != "telegram:1" {
		t.Errorf("the member is allowed: %t, %v; the variables are %v", allowed, err, main.Config.Env)
	}
}

func TestConnectingSavesOnlyWhatThePlatformAsksForAndAccepts(t *testing.T) {
	onBothSites(t, func(t *testing.T, w *world) {
		ctx, api, bot := t.Context(), telegramtest.New(t).Env(), telegram.Describe()
		must(t, w.SetKey(ctx, host, "TELEGRAM_API_URL", api["TELEGRAM_API_URL"]))
		good := config.Env{telegram.TokenVariable: api[telegram.TokenVariable], "TALARIA_SUSPENDED": "true"}
		for name, setup := range map[string]admin.ChannelSetup{
			"no token":        {},
			"a wrong token":   {Answers: config.Env{telegram.TokenVariable: "1:" + strings.Repeat("x", 35)}},
			"a masked token":  {Answers: config.Env{telegram.TokenVariable: "1234...wxyz"}},
			"everyone as you": {Answers: good, Own: []string{"*"}},
		} {
			if err := second(w.ConnectChannel(ctx, owner, bot, setup)); err == nil || bot.Begun(w.agent(config.MainAgent).Config.Env) {
				t.Errorf("%s: %v, or it was saved", name, err)
			}
		}
		must(t, second(w.ConnectChannel(ctx, owner, bot, admin.ChannelSetup{Answers: good})))
		if cfg := w.agent(config.MainAgent).Config; !bot.Begun(cfg.Env) || cfg.Suspended() || cfg.Env["TELEGRAM_ALLOWED_USERS"] != "1,7" {
			t.Errorf("after connecting, the variables are %v", cfg.Env)
		}
		must(t, second(w.RemoveChannel(ctx, owner, bot)))
		if env := w.agent(config.MainAgent).Config.Env; bot.Begun(env) || env["TELEGRAM_ALLOWED_USERS"] != "1,7" {
			t.Errorf("after removing, the variables are %v", env)
		}
	})
}
