package admin_test

import (
	"context"
	"log/slog"
	"slices"
	"testing"

	"talaria/shared/admin"
	"talaria/shared/app/agent"
	"talaria/shared/app/channels"
	"talaria/shared/app/declared"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

var (
	host   = admin.Host()
	owner  = conversation.Sender{Person: conversation.OwnerPerson, Role: conversation.Owner}
	member = conversation.Sender{Person: "telegram:7", Role: conversation.Member, Account: "telegram:7"}
)

// world is one site, on which main has a model and two people.
type world struct {
	admin.Admin
	t     *testing.T
	home  *config.Home
	store store.Store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onBothSites runs a test on a home, and on a stack that was deployed from one.
func onBothSites(t *testing.T, test func(*testing.T, *world)) {
	t.Run("home", func(t *testing.T) { test(t, newWorld(t, false)) })
	t.Run("stack", func(t *testing.T) { test(t, newWorld(t, true)) })
}

func newWorld(t *testing.T, deployed bool) *world {
	w := &world{t: t, home: &config.Home{Dir: t.TempDir(), Process: config.Env{}, Declared: declared.All()}, store: inmemory.New().Store}
	must(t, w.home.Edit(config.MainAgent, func(d *config.Draft) error {
		return d.SetAll(config.Env{"ANTHROPIC_API_KEY": "the-hosts-key", "TALARIA_OWNER": "telegram:1", "TELEGRAM_ALLOWED_USERS": "1,7"})
	}))
	w.Admin = admin.Admin{Agent: config.MainAgent, Platforms: channels.All(), Log: slog.New(slog.DiscardHandler), Open: w.open}
	if deployed {
		w.deploy()
	} else {
		w.store.Secrets = w.home
	}
	w.attach(deployed)
	return w
}

// attach makes the site anew, from the store as it is now.
func (w *world) attach(deployed bool) {
	w.Site = admin.Home{Home: w.home, OpenStore: func() (store.Store, error) { return w.store, nil }}
	if deployed {
		w.Site = admin.Stack{Storage: w.store, Declared: w.home.Declared, Home: w.home}
	}
}

func (w *world) deploy() (kept []string) {
	kept, err := config.Upload(w.t.Context(), w.home, config.MainAgent, w.store)
	must(w.t, err)
	return kept
}

func (w *world) open(ctx context.Context, name string) (*admin.Agent, error) {
	built, err := agent.NewHost(agent.Options{Store: w.store, Configs: w.Site, Log: w.Log, Cache: w.t.TempDir()}).Agent(ctx, name)
	if err != nil {
		return nil, err
	}
	return built.Admin(), nil
}

func (w *world) agent(name string) *admin.Agent {
	w.t.Helper()
	a, err := w.open(w.t.Context(), name)
	must(w.t, err)
	return a
}

func (w *world) create(wanted admin.NewAgent) {
	w.t.Helper()
	_, err := w.CreateAgent(w.t.Context(), host, wanted)
	must(w.t, err)
}

// everything lists the keys of all records and the names of all blobs.
func (w *world) everything() (names []string) {
	must(w.t, w.store.Table.Scan(w.t.Context(), "main/", func(item store.Item) error {
		names = append(names, item.Partition+" "+item.Sort)
		return nil
	}))
	blobs, err := w.store.Blobs.List(w.t.Context(), "main/")
	must(w.t, err)
	for _, blob := range blobs {
		names = append(names, blob.Name)
	}
	slices.Sort(names)
	return names
}

func second[T any](_ T, err error) error { return err }

func third[A, B any](_ A, _ B, err error) error { return err }
