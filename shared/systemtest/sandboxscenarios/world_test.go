package sandboxscenarios

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"talaria/shared/app/agent"
	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/sandbox"
	"talaria/shared/sandbox/local"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/systemtest/agenttest"
)

const asking = "May I go ahead?"

// puppet takes each line that starts with "!" as a tool's name and arguments, and one that starts
// with "$" as a command. A blank line parts batches. It answers with the last results, or with what follows "say:".
func puppet(r modeltest.Request) modeltest.Reply {
	var orders string
	var results []string
	batches := 0
	for _, message := range r.Messages {
		switch message.Role {
		case model.User:
			if strings.HasPrefix(message.Text, "[Your answer was not sent") { // It mends nothing.
				continue
			}
			orders, results, batches = message.Text, nil, 0
		case model.Tool:
			results = append(results, message.Text)
		default:
			results, batches = nil, batches+1
		}
	}
	orders, answer, _ := strings.Cut(orders, "say:")
	var steps [][]model.Call
	for paragraph := range strings.SplitSeq(orders, "\n\n") {
		if calls := callsIn(paragraph); calls != nil {
			steps = append(steps, calls)
		}
	}
	if batches < len(steps) {
		return modeltest.Reply{Calls: steps[batches]}
	}
	return modeltest.Reply{Text: "Done. " + strings.Join(results, "\n") + answer}
}

func callsIn(paragraph string) (calls []model.Call) {
	for line := range strings.SplitSeq(paragraph, "\n") {
		switch name, rest, _ := strings.Cut(line, " "); {
		case name == "$":
			arguments, _ := json.Marshal(map[string]string{"command": rest})
			calls = append(calls, model.Call{Name: "terminal", Arguments: string(arguments)})
		case strings.HasPrefix(name, "!"):
			calls = append(calls, model.Call{Name: name[1:], Arguments: rest})
		}
	}
	return calls
}

type world struct {
	*agenttest.World
	t *testing.T
	// confined is what the sandbox claims, so that no test depends on the kernel.
	confined bool
}

type claimed struct {
	sandbox.Workspace
	confined bool
}

func (c claimed) Traits() sandbox.Traits {
	traits := c.Workspace.Traits()
	traits.Unconfined, traits.Shared = !c.confined, !c.confined
	return traits
}

func newWorld(t *testing.T, setup agenttest.Setup) *world {
	w := &world{t: t, confined: true}
	backend := local.New(local.Options{Workspaces: t.TempDir(), DiskBytes: 1 << 30})
	if setup.Script == nil {
		setup.Script = puppet
	}
	setup.Options = func(o *agent.Options) {
		o.Sandbox = func(place sandbox.Place) sandbox.Workspace { return claimed{backend(place), w.confined} }
	}
	w.World = agenttest.New(t, setup)
	return w
}

func (w *world) want(got string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if unwanted, negated := strings.CutPrefix(part, "not "); strings.Contains(got, unwanted) == negated {
			w.t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

// say sends the owner's message, and checks that the replies hold each part, or lack one that starts with "not ".
func (w *world) say(text string, parts ...string) {
	w.t.Helper()
	w.want(w.Ask(text), parts...)
}

func (w *world) deliver(inputs ...conversation.Input) string {
	before := len(w.Chat.Texts())
	for _, input := range inputs {
		w.Send(input)
	}
	w.Settle()
	return strings.Join(w.Chat.Texts()[before:], "\n")
}

func (w *world) questions() (found []channel.Outgoing) {
	for _, message := range w.Chat.Messages() {
		if message.Kind == messaging.Question {
			found = append(found, message)
		}
	}
	return found
}

// unfinished lists the conversations' items that will ever fall due.
func (w *world) unfinished() []store.Key {
	conversations, _, _ := strings.Cut(w.Agent().Conversations.HeadKey("|").Partition, "|")
	return slices.DeleteFunc(w.Overdue(), func(key store.Key) bool { return !strings.HasPrefix(key.Partition, conversations) })
}

func (w *world) workspace() sandbox.Workspace {
	return w.Agent().Workspace(conversation.Scene{Input: w.Input("owner", "")})
}

func (w *world) put(name, content string) {
	w.t.Helper()
	if err := w.workspace().Write(w.t.Context(), sandbox.File{Path: name, Data: []byte(content)}); err != nil {
		w.t.Fatal(err)
	}
}

// wantFile takes a missing file for an empty one.
func (w *world) wantFile(name, want string) {
	w.t.Helper()
	if data, _ := sandbox.ReadFile(w.t.Context(), w.workspace(), name); string(data) != want {
		w.t.Errorf("%s holds %q, want %q", name, data, want)
	}
}
