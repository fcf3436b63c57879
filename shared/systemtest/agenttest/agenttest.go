// Package agenttest runs a whole agent in memory: the real wiring, with a scripted
// model and a recording platform. It opens no socket, so it works under testing/synctest.
package agenttest

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/app/declared"
	"talaria/shared/app/scheduler"
	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/config"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
	"talaria/shared/tool"
)

// Setup describes the agent under test. Only Script is needed.
type Setup struct {
	Script modeltest.Script
	// YAML is config.yaml, and Soul is SOUL.md.
	YAML, Soul string
	// Env is added to the variables that choose the scripted model.
	Env map[string]string
	// Tools are offered besides the agent's own.
	Tools []tool.Tool
	// Options, if set, changes what each worker is built from.
	Options func(*agent.Options)
}

// World is an agent with all that surrounds it. Nothing happens until Settle or Pass is called.
type World struct {
	Store  *inmemory.Memory
	Model  *modeltest.Server
	Chat   *Platform
	Config *config.Config
	Host   *agent.Host

	t      testing.TB
	setup  Setup
	inputs atomic.Int64
}

// New builds a world.
func New(t testing.TB, setup Setup) *World {
	t.Helper()
	w := &World{Store: inmemory.New(), Model: modeltest.InProcess(t, setup.Script), Chat: &Platform{}, t: t, setup: setup}
	env := w.Model.Env()
	maps.Copy(env, setup.Env)
	var err error
	if w.Config, err = declared.All().New(config.MainAgent, config.Files{YAML: setup.YAML, Soul: setup.Soul}, env); err != nil {
		t.Fatal(err)
	}
	w.Config.Trusted = true
	w.Restart()
	return w
}

// Load implements config.Source.
func (w *World) Load(context.Context, string) (*config.Config, error) { return w.Config, nil }

// Restart replaces the worker with a cold one.
func (w *World) Restart() {
	options := agent.Options{
		Store: w.Store.Store, Configs: w, HTTP: w.Model.Client, Tools: w.setup.Tools, Log: w.log(), Cache: w.t.TempDir(),
		Senders: map[string]channel.Sender{PlatformName: w.Chat},
	}
	if w.setup.Options != nil {
		w.setup.Options(&options)
	}
	w.Host = agent.NewHost(options)
}

func (w *World) log() *slog.Logger {
	return slog.New(slog.NewTextHandler(w.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// Agent returns the agent's parts.
func (w *World) Agent() *agent.Agent {
	w.t.Helper()
	a, err := w.Host.Agent(w.t.Context(), config.MainAgent)
	if err != nil {
		w.t.Fatal(err)
	}
	return a
}

// Input is a person's direct message, in the chat that has their name. Text that starts with a slash is a command.
func (w *World) Input(person, text string) conversation.Input {
	n := w.inputs.Add(1)
	input := conversation.Input{
		// A fake clock stands still, and inputs are ordered by time.
		ID: fmt.Sprint("input-", n), Kind: conversation.Chat, Text: text, Received: time.Now().Add(time.Duration(n)),
		Sender:  conversation.Sender{Person: person, Role: conversation.Member, Account: PlatformName + ":" + person, Name: person},
		From:    messaging.Address{Platform: PlatformName, Chat: person},
		Profile: conversation.Profile{Kind: conversation.Direct, Scope: conversation.PersonScope(person)},
	}
	if person == conversation.OwnerPerson {
		input.Sender.Role = conversation.Owner
	}
	if strings.HasPrefix(text, "/") {
		input.Kind = conversation.Command
	}
	return input
}

// Send puts an input in the inbox of the conversation that is named after its scope.
func (w *World) Send(input conversation.Input) {
	w.t.Helper()
	if err := w.Agent().Conversations.Accept(w.t.Context(), input.Profile.Scope, input); err != nil {
		w.t.Error(err)
	}
}

// Ask sends the owner's message, settles, and returns what the platform was sent meanwhile.
func (w *World) Ask(text string) string {
	w.t.Helper()
	return w.AskAs(conversation.OwnerPerson, text)
}

// AskAs is Ask for any person.
func (w *World) AskAs(person, text string) string {
	w.t.Helper()
	before := len(w.Chat.Texts())
	w.Send(w.Input(person, text))
	w.Settle()
	return strings.Join(w.Chat.Texts()[before:], "\n")
}

// Settle delivers doorbells, events and due timers until none is left. Different conversations run at once.
func (w *World) Settle() {
	w.t.Helper()
	ctx := w.t.Context()
	for {
		bells, events, alarms := w.Store.TakeDoorbells(), w.Store.TakeEvents(), w.Store.TakeAlarms(time.Now())
		if len(bells)+len(events)+len(alarms) == 0 {
			return
		}
		for _, alarm := range alarms {
			w.check(scheduler.New(w.Store.Store, w.log()).Alarm(ctx, alarm))
		}
		for _, event := range events {
			w.check(w.Host.Event(ctx, event))
		}
		var workers sync.WaitGroup
		for i, bell := range bells {
			if slices.Index(bells, bell) == i {
				workers.Go(func() { w.check(w.Host.Work(ctx, bell)) })
			}
		}
		workers.Wait()
	}
}

// Pass lets time go by, firing each timer as it falls due. It is for a fake clock.
func (w *World) Pass(span time.Duration) {
	w.t.Helper()
	end := time.Now().Add(span)
	for w.Settle(); time.Now().Before(end); w.Settle() {
		next, ok := w.Store.NextTimer()
		if !ok || next.After(end) {
			next = end
		}
		time.Sleep(time.Until(next))
	}
}

// Sweep runs the sweep and settles.
func (w *World) Sweep() {
	w.t.Helper()
	w.check(scheduler.New(w.Store.Store, w.log()).Sweep(w.t.Context()))
	w.Settle()
}

// Overdue lists what would be due after a long time. It is empty when nothing is unfinished.
func (w *World) Overdue() []store.Key {
	w.t.Helper()
	keys, err := w.Store.Table.Due(w.t.Context(), time.Now().AddDate(10, 0, 0))
	w.check(err)
	// Any use of an agent owes the curator a run, a week later, and some things are to be deleted in time.
	return slices.DeleteFunc(keys, func(key store.Key) bool {
		_, kind, _ := key.Split()
		return key.Sort == "curator" || kind == conversation.ExpiryKind
	})
}

func (w *World) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Error(err)
	}
}
