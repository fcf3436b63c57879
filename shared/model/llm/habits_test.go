package llm

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
)

func endingWith(reason string) reply {
	return reply{Raw: `data: {"choices":[{"delta":{"content":"Half"},"finish_reason":"` + reason + `"}]}` + "\n\ndata: [DONE]\n\n"}
}

func sentIn(t *testing.T, request modeltest.Request, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(string(request.Body), part) {
			t.Errorf("%s lacks %s", request.Body, part)
		}
	}
}

func TestHalfAnAnswerNeverPassesAsWhole(t *testing.T) {
	for want, reasons := range map[string][]string{
		"Whole":         {"error", "network_error", "insufficient_system_resource", "abort", "function_call_filter: MALFORMED_FUNCTION_CALL"},
		"Half filtered": {"content_filter", "sensitive", "SAFETY", "recitation"},
		"Half cut off":  {"length", "model_length", "model_context_window_exceeded"},
		"Half":          {"stop", "eos", "end_turn", "tool_calls"},
	} {
		for _, reason := range reasons {
			scenario(t, reason, func(t *testing.T) {
				got := local(t, endingWith(reason), reply{Text: "Whole"}).ask(Request{})
				equal(t, "answer", got.Message.Text+map[bool]string{true: " filtered"}[got.Filtered]+map[bool]string{true: " cut off"}[got.CutOff], want)
			})
		}
	}
	for name, body := range map[string]string{
		"anthropic": `{"content":[{"type":"text","text":"Half"}],"stop_reason":"refusal"}`,
		"openai":    `{"status":"incomplete","incomplete_details":{"reason":"content_filter"},"output":[{"type":"message","content":[{"text":"Half"}]}]}`,
	} {
		scenario(t, name, func(t *testing.T) {
			equal(t, "filtered", local(t, reply{Raw: body}).ask(Request{Model: name}).Filtered, true)
		})
	}
}

func TestReasoningThatOnlyAClosingTagMarksIsHidden(t *testing.T) {
	for _, text := range []string{"maybe 12</think>It is.", "Maybe 12. </think> It is.", "so I say so </think>\n\nIt is.", "想一想。</think>It is."} {
		equal(t, text, visible(text, true), "It is.")
	}
	for _, text := range []string{"It ends with </think>.", "The </think> tag closes it.", `Split on "</think>" first.`} {
		equal(t, "a mention", visible(text, true), text)
	}
	scenario(t, "and held back from previews once the model is known for it", func(t *testing.T) {
		worker := New(local(t, deltas(`{"content":"maybe "}`, `{"content":"12</think>It"}`, `{"content":" is."}`)).options)
		var previews []string
		for range 2 {
			previews = nil
			if _, err := worker.Complete(t.Context(), Request{OnText: func(soFar string) { previews = append(previews, soFar) }}); err != nil {
				t.Fatal(err)
			}
		}
		equal(t, "previews", previews, []string{"It", "It is."})
	})
}

func TestACallWrittenAsTextIsHiddenAndAskedForAgain(t *testing.T) {
	const object = `{"name": "weather", "arguments": {"city": "Oslo"}}`
	for _, text := range []string{
		object, "[" + object + "]", "```json\n" + object + "\n```", "<tool_call>\n" + object + "\n</tool_call>", "<think>hm</think>" + object,
		`{"type": "function", "name": "weather", "parameters": {}}`, `{"tool_calls": [{"function": ` + object + `}]}`,
		"<function=weather>\n<parameter=city>Oslo</parameter></function>", `[TOOL_CALLS]weather[ARGS]{}`, "<|python_tag|>" + object,
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>weather", `<invoke name="weather"> </invoke>`,
	} {
		scenario(t, text, func(t *testing.T) {
			r, request := local(t, reply{Text: text}, modeltest.Call("weather", "{}")), withTools(user("Rain?"))
			request.OnText = func(soFar string) { t.Errorf("showed %q", soFar) }
			got := r.ask(request).Message
			equal(t, "text and calls", fmt.Sprint(got.Text, len(got.Calls)), "1")
			sentIn(t, r.last(), "written as text")
		})
	}
	for _, text := range []string{
		"Send this: " + object, `{"name": "Ada", "arguments": 2}`, `{"name": "weather"}`, `{"name": "weather", "description": "d", "parameters": {}}`,
		"<tool_call> is the tag that Qwen uses.", "[1]", "```go\nweather()\n```",
	} {
		scenario(t, text, func(t *testing.T) {
			equal(t, "an answer that is no call", local(t, reply{Text: text}).ask(withTools(user("hi"))).Message.Text, text)
		})
	}
	scenario(t, "three times", func(t *testing.T) {
		r := local(t, reply{Text: object})
		r.wantRefusal(withTools(user("hi")), "tool-call parser")
		equal(t, "requests", len(r.Requests()), 3)
	})
}

func TestAModelThatRefusesToolsStillChats(t *testing.T) {
	for message, status := range map[string]int{
		"registry.ollama.ai/library/gemma3:4b does not support tools":                         400,
		"No endpoints found that support tool use. Try disabling \"weather\".":                404,
		`"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser be set`: 400,
		"tools param requires --jinja flag":                                                   500,
		"`tool calling` is not supported with this model":                                     400,
		"This model doesn't support tool use in streaming mode.":                              400,
		"Function calling is not enabled for models/gemma-3-27b-it":                           400,
	} {
		scenario(t, message, func(t *testing.T) {
			r := newRig(t, "model: custom:test", nil, func(r modeltest.Request) reply {
				if len(r.Tools) > 0 {
					return reply{Status: status, Error: message}
				}
				return reply{Text: "Hello."}
			})
			request := withTools(user("Rain?"), calling("c1"), result("c1", "none"), user("hi"))
			equal(t, "notices for nobody", r.ask(request).Notices, nil)
			sentIn(t, r.last(), "you have no tools", "[Called weather with {}]", `[Tool result]\nnone`)
			request.Attended = true
			equal(t, "says what it cannot do", strings.Contains(fmt.Sprint(r.ask(request).Notices), "custom:test does not take tools"), true)
			equal(t, "notices a second time", r.ask(request).Notices, nil)
		})
	}
}

func TestWhatTheProviderBillsBehindOpenRouterCounts(t *testing.T) {
	for usage, want := range map[string]int64{
		`"cost":0,"is_byok":true,"cost_details":{"upstream_inference_cost":0.5}`:     500_000,
		`"cost":0.025,"is_byok":true,"cost_details":{"upstream_inference_cost":0.5}`: 525_000,
		`"cost":0.5,"is_byok":false,"cost_details":{"upstream_inference_cost":0.5}`:  500_000,
		`"cost":0,"is_byok":true,"cost_details":{"upstream_inference_cost":null}`:    300, // At the model's price.
	} {
		scenario(t, usage, func(t *testing.T) {
			r := newRig(t, "{model: 'openrouter:a/b', model_prices: {'openrouter:a/b': {input: 1, output: 2}}}", nil, modeltest.Sequence(
				reply{Raw: `{"choices":[{"message":{"content":"hi"}}],"usage":{"prompt_tokens":100,"completion_tokens":100,` + usage + "}}"}))
			equal(t, "cost", r.ask(Request{}).Usage.MicroUSD, want)
		})
	}
}

func TestGroqsAllowanceCountsTheOutputCap(t *testing.T) {
	groq := func(t *testing.T) *rig {
		return newRig(t, "model: custom:test", nil, func(r modeltest.Request) reply {
			if requested := len(r.Body)/4 + r.MaxOutput; requested > 8000 {
				return reply{Status: 413, Code: "rate_limit_exceeded", Error: fmt.Sprintf("Request too large for model `m` in organization `o` service tier "+
					"`on_demand` on tokens per minute (TPM): Limit 8000, Requested %d, please reduce your message size and try again.", requested)}
			}
			return reply{Text: "ok"}
		})
	}
	long := strings.Repeat("word ", 7000)
	scenario(t, "a lower cap", func(t *testing.T) {
		r := groq(t)
		equal(t, "answer", r.ask(Request{System: []string{long[:20000]}}).Message.Text, "ok")
		equal(t, "requests", len(r.Requests()), 2)
	})
	scenario(t, "a long conversation is to be shortened", func(t *testing.T) {
		_, err := groq(t).try(t.Context(), Request{Messages: []model.Message{user(long)}})
		if overflow, ok := errors.AsType[*OverflowError](err); !ok || overflow.Window != 8000 {
			t.Errorf("error = %#v, want an overflow with window 8000", err)
		}
	})
	scenario(t, "a long prompt is not blamed on the conversation", func(t *testing.T) {
		groq(t).wantRefusal(Request{System: []string{long}}, "8000 tokens a minute")
	})
}

func TestACallThatGroqCouldNotParseIsRetried(t *testing.T) {
	const failure = `{"error":{"message":"Failed to call a function. Please adjust your prompt.","type":"invalid_request_error","code":"tool_use_failed"}}`
	for _, first := range []reply{{Status: 400, Raw: failure}, {Raw: "data: " + failure + "\n\n"}} {
		scenario(t, first.Raw[:5], func(t *testing.T) {
			equal(t, "answer", local(t, first, reply{Text: "ok"}).ask(withTools(user("hi"))).Message.Text, "ok")
		})
	}
}

func TestGroqsOwnFieldsAreRead(t *testing.T) {
	scenario(t, "an early stop, and usage", func(t *testing.T) {
		stream := func(text, own string) reply {
			return reply{Raw: `data: {"choices":[{"delta":{"content":"` + text + `"},"finish_reason":"stop"}],"x_groq":` + own + "}\n\ndata: [DONE]\n\n"}
		}
		got := local(t, stream("Half", `{"error":"over_capacity"}`), stream("Whole", `{"usage":{"prompt_tokens":700,"completion_tokens":9}}`)).ask(Request{})
		equal(t, "answer and input", fmt.Sprint(got.Message.Text, got.Usage.Input), "Whole700")
	})
}

func TestNoEffortMeansAsLittleThinkingAsTheModelAllows(t *testing.T) {
	const least = `"thinking":{"type":"adaptive"},"output_config":{"effort":"low"}`
	for name, want := range map[string]string{
		"anthropic:claude-sonnet-5":              `"thinking":{"type":"disabled"},"stream"`,
		"anthropic:claude-sonnet-5-5":            `"thinking":{"type":"between_tools"},"stream"`,
		"anthropic:claude-opus-5-5":              least,
		"anthropic:claude-fable-5-1":             least,
		"bedrock:global.anthropic.claude-opus-5": `{"thinking":{"type":"disabled"}}`,
	} {
		scenario(t, name, func(t *testing.T) {
			r := newRig(t, "{model: '"+name+"', agent: {reasoning_effort: none}}", nil, modeltest.Say("ok"))
			r.ask(Request{})
			sentIn(t, r.last(), want)
		})
	}
	scenario(t, "a model that turns out to need it", func(t *testing.T) {
		r := newRig(t, "{model: 'anthropic:claude-next', agent: {reasoning_effort: none}}", nil,
			modeltest.Sequence(reply{Status: 400, Error: `"thinking.type.disabled" is not supported for this model.`}, reply{Text: "ok"}))
		r.ask(Request{})
		sentIn(t, r.last(), least)
	})
}

func TestReasoningGoesBackWhereItsVendorKeepsIt(t *testing.T) {
	thinking := func(text string) string {
		return `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"` + text + `"}]}]}`
	}
	for name, tc := range map[string]struct{ first, second, want string }{
		"Mistral":         {thinking("Let me "), thinking("see."), `{"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"Let me see."}]},{"type":"text","text":"Yes."}]}`},
		"Ollama and Groq": {`{"reasoning":"Let me "}`, `{"reasoning":"see."}`, `{"role":"assistant","content":"Yes.","reasoning":"Let me see."}`},
		"sent twice":      {`{"reasoning":"Hm.","reasoning_content":"Hm."}`, `{"reasoning":"!","reasoning_content":"!"}`, `{"role":"assistant","content":"Yes.","reasoning_content":"Hm.!"}`},
	} {
		scenario(t, name, func(t *testing.T) {
			r := local(t, reply{Text: "ok"})
			direct := r.options.HTTP
			r.serve(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				for _, delta := range []string{tc.first, tc.second, `{"content":"Yes."}`} {
					time.Sleep(defaultStall * 3 / 4) // Thinking is not silence.
					fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s}]}\n\n", delta)
					_ = http.NewResponseController(w).Flush()
				}
				fmt.Fprint(w, "data: [DONE]\n\n")
			})
			answer := stored(t, r.ask(Request{}).Message)
			r.options.HTTP = direct
			r.ask(Request{Messages: []model.Message{user("hi"), answer, user("Sure?")}})
			sentIn(t, r.last(), tc.want)
		})
	}
	scenario(t, "DeepSeek wants the field on what another model said", func(t *testing.T) {
		r := newRig(t, "model: deepseek", config.Env{"DEEPSEEK_API_KEY": "k"}, modeltest.Say("ok"))
		r.ask(withTools(user("hi"), model.Message{Role: model.Assistant, Text: "Hello."}, user("Rain?")))
		sentIn(t, r.last(), `"content":"Hello.","reasoning_content":" "`)
	})
}
