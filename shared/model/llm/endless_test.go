package llm

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestEndlessOutputOfAnyKindIsBoundedLikeText(t *testing.T) {
	const chat, anthropic, responses = "custom:test", "anthropic:claude-sonnet-5", "openai:gpt-5.6-terra"
	for name, tc := range map[string]struct{ model, event string }{
		"reasoning_content":  {chat, `{"choices":[{"delta":{"reasoning_content":"PIECE"}}]}`},
		"reasoning":          {chat, `{"choices":[{"delta":{"reasoning":"PIECE"}}]}`},
		"reasoning_details":  {chat, `{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","text":"PIECE"}]}}]}`},
		"a call's arguments": {chat, `{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"PIECE"}}]}}]}`},
		"thinking":           {anthropic, `{"type":"content_block_delta","delta":{"thinking":"PIECE"}}`},
		"a signature":        {anthropic, `{"type":"content_block_delta","delta":{"signature":"PIECE"}}`},
		"blocks":             {anthropic, `{"type":"content_block_start","content_block":{"type":"redacted_thinking","data":"PIECE"}}`},
		"a summary":          {responses, `{"type":"response.reasoning_summary_text.delta","delta":"PIECE"}`},
		"arguments":          {responses, `{"type":"response.function_call_arguments.delta","delta":"PIECE"}`},
		"items":              {responses, `{"type":"response.output_item.done","output_index":NUMBER,"item":{"type":"reasoning","encrypted_content":"PIECE"}}`},
	} {
		scenario(t, name, func(t *testing.T) {
			r := newRig(t, "agent: {api_max_retries: 0}\nmodel: "+tc.model, nil, nil)
			event, sent := "data: "+strings.Replace(tc.event, "PIECE", strings.Repeat("hmm ", 10_000), 1)+"\n\n", make(chan int, 100)
			r.serve(func(w http.ResponseWriter, request *http.Request) {
				if request.Method != http.MethodPost {
					http.NotFound(w, request)
					return
				}
				for n := 0; ; n++ {
					if _, err := io.WriteString(w, strings.Replace(event, "NUMBER", fmt.Sprint(n), 1)); err != nil {
						sent <- n * len(event)
						return
					}
				}
			})
			r.wantRefusal(Request{}, "over 2 MiB")
			if got := <-sent; got > maxAnswerBytes*5/4 {
				t.Errorf("%d bytes were read", got)
			}
		})
	}
}
