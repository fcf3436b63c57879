package toolscenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"talaria/shared/app/agent"
	"talaria/shared/base/messaging"
	"talaria/shared/channel/client"
	"talaria/shared/config"
	"talaria/shared/model/modeltest"
	"talaria/shared/sandbox/local"
	"talaria/shared/state/conversation"
	"talaria/shared/state/schedule"
	"talaria/shared/systemtest/agenttest"
)

func inGroup(w *agenttest.World, person, text string) conversation.Input {
	input := w.Input(person, text)
	input.From = messaging.Address{Platform: agenttest.PlatformName, Chat: "home", Group: true}
	_, input.Profile = conversation.Place(input.Sender, input.From)
	return input
}

func tell(w *agenttest.World, input conversation.Input) string {
	before := len(w.Chat.Texts())
	w.Send(input)
	w.Settle()
	return strings.Join(w.Chat.Texts()[before:], "\n")
}

func TestEachKindOfConversationIsToldWhatHoldsThere(t *testing.T) {
	w := newWorld(t, allowLoopback, nil)
	w.AskAs("ada", "hello")
	contains(t, lastRequest(w).System, "on the model custom:test", `direct chat on test with "ada", a member`, "sandbox, on ", "MEDIA:path", "memory tool")

	tell(w, inGroup(w, "ada", "hello"))
	tell(w, inGroup(w, "bo", "/new"))
	tell(w, inGroup(w, "bo", "hello"))
	contains(t, lastRequest(w).System, `in this group, which may have other members too: "ada", "bo".`, "must name whom it is about")

	api := w.Input("cy", "hello")
	api.From.Platform, api.Profile.Kind = client.Platform, conversation.API
	tell(w, api)
	contains(t, lastRequest(w).System, "Files cannot be sent")
	lacks(t, lastRequest(w).System, "MEDIA:")

	w.Ask(`do delegate_task {"goal":"count"}`)
	child := w.Model.Requests()[len(w.Model.Requests())-2]
	contains(t, child.System, "one task for another assistant")
	lacks(t, child.System, "MEDIA:", "memory tool")
}

func TestAWatchIsTriedWhenItIsMadeAndItsFirstChangeIsReported(t *testing.T) {
	var price atomic.Int64
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/kettle" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"price":%d}`, price.Add(10))
	}))
	defer shop.Close()
	w := newWorld(t, allowLoopback, nil)
	watch := func(action, path, field string) string {
		return w.Ask(fmt.Sprintf(`do cronjob {"action":%q,"name":"Kettle","schedule":"every 1h","prompt":"Tell me","skills":["watch-page"],"monitor_url":%q,"monitor_fields":[%q]}`,
			action, shop.URL+path, field))
	}
	contains(t, watch("create", "/gone", "price"), "nothing was saved", "status 404")
	contains(t, watch("create", "/kettle", "cost"), "nothing was saved", "none of the fields cost")
	contains(t, w.Ask("/cron"), "no jobs")
	contains(t, watch("create", "/kettle", "price"), "Created")
	contains(t, watch("update", "/gone", "price"), "status 404")
	contains(t, w.Ask("/cron run Kettle"), "⏰ **Kettle**", "New:\nprice: 50", "No longer there:\nprice: 30")
	contains(t, lastRequest(w).System, "The job watches "+shop.URL+"/kettle", "sent for you to a direct chat on test", `the job "Kettle"`)
	lacks(t, lastRequest(w).System, "memory tool")
	contains(t, w.Ask(`do cronjob {"action":"list"}`), shop.URL+"/kettle", `"skills":["watch-page"]`, "ok, run by hand, delivered to")
}

func TestAOneTimeJobOutlastsAnUnreachableModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back := time.Now().Add(time.Hour + 10*time.Minute)
		w := agenttest.New(t, agenttest.Setup{Script: func(modeltest.Request) modeltest.Reply {
			if time.Now().Before(back) {
				return modeltest.Reply{Status: http.StatusBadGateway, Error: "no route"}
			}
			return modeltest.Reply{Text: "Sunny"}
		}})
		w.Ask(`/cron add "in 1h" the weather`)
		w.Ask(`/cron remind "in 2h" stretch *now*`)
		w.Pass(3 * time.Hour)
		if diff := cmp.Diff([]string{"⏰ **the weather**\n\nSunny", "⏰ Reminder: stretch *now*"}, w.Chat.Texts()[2:]); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAMissingFileGoesBackToTheModelOnce(t *testing.T) {
	for second, want := range map[string]string{"MEDIA:made.txt": "📎 `made.txt`", "MEDIA:still-gone.txt": "I could not send `still-gone.txt`"} {
		w := agenttest.New(t, agenttest.Setup{
			Script: modeltest.Sequence(modeltest.Call("write_file", `{"path":"made.txt","content":"x"}`), modeltest.Reply{Text: "MEDIA:gone.txt"}, modeltest.Reply{Text: second}),
			Options: func(o *agent.Options) {
				o.Sandbox = local.New(local.Options{Workspaces: t.TempDir(), DiskBytes: 1 << 20})
			},
		})
		contains(t, w.Ask("send it"), want)
		if contains(t, lastRequest(w).Last().Text, "was not sent", "gone.txt"); len(w.Model.Requests()) != 3 {
			t.Errorf("%d model calls", len(w.Model.Requests()))
		}
	}
}

func TestAJobsResultCarriesItsFiles(t *testing.T) {
	w := newWorld(t, "", nil)
	w.Ask(`do write_file {"path":"chart.txt","content":"x"}`)
	w.Ask(`/cron add "every 1d" MEDIA:chart.txt`)
	job, _ := w.Agent().Jobs.List(t.Context(), schedule.AnyScope)
	w.Ask("/cron run " + job[0].ID)
	if messages := w.Chat.Messages(); messages[len(messages)-1].File == nil {
		t.Errorf("the chat shows %q", w.Chat.Texts())
	}
}

func TestWhatIsAddedInMidSessionIsAnnouncedOnceAndLeavesThePrefix(t *testing.T) {
	w := newWorld(t, "", nil)
	w.Ask(`do skill_manage {"action":"create","name":"tea","content":"---\nname: tea\ndescription: Brew tea.\n---\nBoil."}`)
	first := w.Model.Requests()[0]
	w.Config = new(*w.Config)
	w.Config.MCPServers = config.MCPServers{"docs": {URL: "http://127.0.0.1:1"}}
	w.Ask("do todo {}")
	w.Ask("do todo {}")
	seen := fmt.Sprint(lastRequest(w).Messages)
	if strings.Count(seen, "[New skill") != 1 || strings.Count(seen, "[New MCP server") != 1 || lastRequest(w).System != first.System {
		t.Errorf("the model saw %s", seen)
	}
	contains(t, seen, "tea. Brew tea.", "mcp__docs__*")
}

func TestASearchWithFewHitsGivesSchemasAndTheServersInstructions(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "docs"}, &sdk.ServerOptions{Instructions: "Quote the page number."})
	server.AddTool(&sdk.Tool{Name: "lookup", Description: "Find a zebra.", InputSchema: json.RawMessage(`{"type":"object","properties":{"stripes":{"type":"integer"}}}`)}, nil)
	service := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer service.Close()
	w := newWorld(t, "mcp_servers: {docs: {url: "+service.URL+"}}", nil)
	contains(t, w.Ask(`do tool_search {"query":"zebra"}`), "stripes", "Quote the page number.")
	contains(t, w.Ask(`do tool_describe {"name":"mcp__docs__lookup"}`), "Quote the page number.")
	lacks(t, w.Ask(`do tool_search {}`), "stripes")
}

func TestTheModelIsToldWhyASecretIsWithheld(t *testing.T) {
	w := newWorld(t, allowLoopback+"terminal: {allow_unconfined: true}", map[string]string{config.SandboxPrefix + "TIDE_KEY": "tide-key-123456"})
	w.Ask(`do skill_manage {"action":"create","name":"tide","content":"---\nname: tide\ndescription: Tides.\nrequired_environment_variables: [TIDE_KEY]\n---\nRun it."}`)
	contains(t, w.Ask(`do skill_view {"name":"tide"}`), "Commands get them")
	contains(t, w.Ask(readPage(t)+`do skill_view {"name":"tide"}`), "Withheld, because this turn has read outside content: TIDE_KEY")
	contains(t, w.Ask(readPage(t)+`do terminal {"command":"true"}`), "Withheld, because this turn", "name it in the command")
	contains(t, tell(w, inGroup(w, "owner", `do terminal {"command":"echo ${TIDE_KEY?}"}`)), "never in a group")
	lacks(t, tell(w, inGroup(w, "owner", `do terminal {"command":"true"}`)), "TIDE_KEY")
}

func TestACommitInTheTerminalsFolderHasTheUsersName(t *testing.T) {
	dir, settings := t.TempDir(), filepath.Join(t.TempDir(), "gitconfig")
	if err := os.WriteFile(settings, []byte("[user]\nname = Ada L\nemail = ada@example.com\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", settings)
	for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"} {
		t.Setenv(name, "")
		_ = os.Unsetenv(name)
	}
	w := newWorld(t, "approvals: {mode: off}", nil, func(o *agent.Options) { o.Workdirs = []string{dir} })
	input := w.Input("owner", `do terminal {"command":"git init -q && git commit -q --allow-empty -m x && git log --format='%an %ae %cn'"}`)
	input.Profile.Kind = conversation.Terminal
	contains(t, tell(w, input), "Ada L ada@example.com Ada L")
	lacks(t, w.Ask(`do terminal {"command":"env"}`), "Ada L")
}
