package llm

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
)

const publishedList = `{
	"sample_spec": {"max_input_tokens": "max input tokens, if the provider specifies it"},
	"claude-next": {"litellm_provider": "anthropic", "mode": "chat", "max_input_tokens": 5000, "max_output_tokens": 900,
		"input_cost_per_token": 3e-6, "output_cost_per_token": 1.5e-5, "cache_read_input_token_cost": 3e-7},
	"claude-sonnet-5": {"litellm_provider": "anthropic", "mode": "chat", "max_input_tokens": 7000,
		"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6, "deprecation_date": "2027-02-01"},
	"claude-free": {"litellm_provider": "anthropic", "mode": "chat", "max_input_tokens": 5000, "input_cost_per_token": 0, "output_cost_per_token": 0},
	"claude-typo": {"litellm_provider": "anthropic", "mode": "chat", "max_input_tokens": 5000, "input_cost_per_token": 3, "output_cost_per_token": 15},
	"dashscope/tiered": {"litellm_provider": "dashscope", "mode": "chat", "max_input_tokens": 5000,
		"tiered_pricing": [{"input_cost_per_token": 4e-7, "output_cost_per_token": 1.6e-6}]},
	"painter": {"litellm_provider": "openai", "mode": "image_generation", "max_input_tokens": 5000, "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}
}`

func describe(t *testing.T, yaml, name string) Description {
	t.Helper()
	got, err := New(newRig(t, yaml, config.Env{"HF_TOKEN": "k"}, nil).options).Describe(name)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestTheBuiltInListIsMadeFromThePublishedOne(t *testing.T) {
	text, err := MakeBuiltInList([]byte(publishedList), "a test", time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	for row, want := range map[string]bool{
		"\nanthropic:claude-next\t5000\t900\t3\t15\t0.3\t0\n": true, "\nanthropic:claude-sonnet-5\t7000\t0\t1\t2\t0\t0\t2027-02-01\n": true,
		"\nalibaba:tiered\t5000\t0\t0.4\t1.6\t": true, "\nxai:grok-4.5\t": true, "claude-free": false, "claude-typo": false, "painter": false,
	} {
		equal(t, "has "+row, strings.Contains(text, row), want)
	}
	for _, fault := range []string{"anthropic:claude-sonnet-5 retires on 2027-02-01", "xai:grok-4.5 is not in the list"} {
		equal(t, fault, strings.Contains(fmt.Sprint(err), fault), true)
	}
}

func TestOtherKindsOfDefaultAreCheckedToo(t *testing.T) {
	err := CheckListed([]byte(publishedList), []string{"painter", "gone", "claude-sonnet-5"}, time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	equal(t, "faults", fmt.Sprint(err), "the default gone is not in the list, or retires soon\nthe default claude-sonnet-5 is not in the list, or retires soon")
}

func TestEveryDefaultHadALongLifeWhenTheListWasMade(t *testing.T) {
	made, err := time.Parse(time.DateOnly, strings.TrimPrefix(knownModels, "# Made by `make prices` on ")[:len(time.DateOnly)])
	equal(t, "faults", fmt.Sprint(errors.Join(err, checkDefaults(builtInList(), made))), "<nil>")
}

func TestBedrocksRegionalProfilesCostMore(t *testing.T) {
	global := describe(t, "", "bedrock:global.anthropic.claude-sonnet-5").Price
	for _, name := range []string{"us.anthropic.claude-sonnet-5", "new.anthropic.claude-sonnet-5", "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-5"} {
		equal(t, name, *describe(t, "", "bedrock:"+name).Price, scaled(*global, 1.1))
	}
}

func TestAHostedModelWithNoPriceCountsAtItsProvidersDearest(t *testing.T) {
	for _, provider := range []string{"anthropic", "openrouter", "bedrock", "huggingface"} {
		unknown, usual := describe(t, "", provider+":brand/new"), describe(t, "", provider)
		if !unknown.PriceAssumed || usual.PriceAssumed || unknown.Price.Output <= usual.Price.Output {
			t.Errorf("%s: an unknown model is %+v, and the default %+v", provider, unknown, usual)
		}
	}
	equal(t, "a server of one's own", describe(t, "", "custom:m").Price, nil)
	equal(t, "a price that was set", describe(t, "model_prices: {'anthropic:m': {input: 1}}", "anthropic:m"),
		Description{Name: "anthropic:m", Window: assumedWindow, Price: &model.Price{Input: 1}})
	scenario(t, "the meter gets it, and the usage is flagged", func(t *testing.T) {
		r := newRig(t, "{model: 'anthropic:m', price_list: {refresh: false}}", nil, modeltest.Say("ok"))
		r.options.Meter = meterFunc(func(a Attempt) (Reservation, error) {
			equal(t, "priced", a.Priced && a.Price.Input > 0, true)
			return Reservation{}, nil
		})
		if usage := r.ask(Request{}).Usage; !usage.Priced || !usage.Assumed || usage.MicroUSD == 0 {
			t.Errorf("usage = %+v", usage)
		}
	})
}

func TestPricesAreRefreshedDaily(t *testing.T) {
	start := func(t *testing.T, yaml string, env config.Env, lists ...string) (*rig, *[]string) {
		r := newRig(t, "model: anthropic:claude-next\n"+yaml, env, modeltest.Sequence(reply{Text: "ok", Usage: model.Usage{Input: 10, Output: 1}}))
		r.options.Meter = meterFunc(func(Attempt) (Reservation, error) { return Reservation{}, nil })
		var fetched []string
		r.serve(func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodPost {
				r.ServeHTTP(w, request)
				return
			}
			equal(t, "keys sent", request.Header.Get("Authorization")+request.Header.Get("X-Api-Key"), "")
			fetched = append(fetched, request.URL.String())
			_, _ = io.WriteString(w, lists[min(len(fetched), len(lists))-1])
		})
		return r, &fetched
	}
	scenario(t, "for all workers, who keep the last good copy", func(t *testing.T) {
		r, fetched := start(t, "", nil, publishedList, "<html>", "{}", strings.ReplaceAll(publishedList, "3e-6", "4e-6"))
		for _, step := range []struct {
			hours, fetches int
			cost           int64
		}{{0, 1, 45}, {13, 1, 45}, {13, 2, 45}, {1, 2, 45}, {6, 3, 45}, {7, 4, 55}} {
			time.Sleep(time.Duration(step.hours) * time.Hour)
			equal(t, "cost", r.ask(Request{}).Usage.MicroUSD, step.cost)
			equal(t, "fetches", len(*fetched), step.fetches)
		}
	})
	proxy := config.Env{"ANTHROPIC_BASE_URL": "http://proxy.test"}
	for name, tc := range map[string]struct {
		yaml string
		env  config.Env
		want []string
	}{
		"from the public list":   {"", nil, []string{publicPriceList}},
		"unless turned off":      {"price_list: {refresh: false}", nil, nil},
		"or behind a proxy":      {"", proxy, nil},
		"which may serve a copy": {"price_list: {url: 'http://proxy.test/list'}", proxy, []string{"http://proxy.test/list"}},
	} {
		scenario(t, name, func(t *testing.T) {
			r, fetched := start(t, tc.yaml, tc.env, publishedList)
			r.ask(Request{})
			equal(t, "fetched", *fetched, tc.want)
		})
	}
}

func TestADefaultThatIsGoneGivesWay(t *testing.T) {
	gone := func(refusal reply) modeltest.Script {
		return func(r modeltest.Request) reply {
			if r.Model == "claude-sonnet-5" {
				return refusal
			}
			return reply{Text: "ok"}
		}
	}
	for _, refusal := range []reply{
		{Status: 404, Error: "model: claude-sonnet-5"},
		{Status: 400, Error: "The model `m` has been decommissioned and is no longer supported."},
		{Status: 400, Error: "Model Not Exist"},
		{Status: 400, Error: "a/b is not a valid model ID"},
	} {
		scenario(t, refusal.Error, func(t *testing.T) {
			r := newRig(t, "model: anthropic", nil, gone(refusal))
			worker := New(r.options)
			var notices []string
			for _, attended := range []bool{false, true, true} {
				got, err := worker.Complete(t.Context(), Request{Attended: attended})
				equal(t, "error", err, nil)
				notices = append(notices, got.Notices...)
			}
			equal(t, "models", each(r, modelOf), []string{"claude-sonnet-5", "claude-sonnet-5-5", "claude-sonnet-5-5", "claude-sonnet-5-5"})
			equal(t, "notices of all workers", append(notices, r.ask(Request{Attended: true}).Notices...),
				[]string{"My default model is not available at Anthropic, so I use anthropic:claude-sonnet-5-5 instead. /model chooses another."})
		})
	}
	for _, yaml := range []string{"model: anthropic:claude-sonnet-5", "{model: anthropic, providers: {anthropic: {model: claude-sonnet-5}}}"} {
		scenario(t, "but not one that was chosen", func(t *testing.T) {
			newRig(t, yaml, nil, gone(reply{Status: 404})).wantRefusal(Request{}, "was not found")
		})
	}
	scenario(t, "so does one that an earlier setup saved", func(t *testing.T) {
		r := newRig(t, "model: groq:moonshotai/kimi-k2-instruct-0905", config.Env{"GROQ_API_KEY": "k"}, modeltest.Sequence(reply{Status: 404}, reply{Text: "ok"}))
		got := r.ask(Request{Attended: true})
		equal(t, "model and notices", fmt.Sprint(got.Model, " ", len(got.Notices)), "groq:openai/gpt-oss-120b 1")
	})
	scenario(t, "a wrong address is not taken for it", func(t *testing.T) {
		newRig(t, "model: anthropic", nil, modeltest.Sequence(reply{Status: 404})).wantRefusal(Request{}, "anthropic:claude-sonnet-5 was not found")
	})
}
