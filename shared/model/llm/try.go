package llm

import (
	"context"
	"encoding/json"
	"fmt"

	"talaria/shared/model"
)

// Try makes one small call that offers a tool, as a turn's calls do, and says what came of it. It is metered like any other.
func (s *Service) Try(ctx context.Context) (string, error) {
	defer s.Flush()
	described, err := s.Describe("")
	if err != nil {
		return "", err
	}
	response, err := s.Complete(ctx, Request{
		Messages: []model.Message{{Role: model.User, Text: "This is a test of the connection. Call the tool report with the word: ready"}},
		Tools: []model.ToolSpec{{
			Name: "report", Description: "Report a word.",
			Schema: json.RawMessage(`{"type":"object","properties":{"word":{"type":"string"}},"required":["word"]}`),
		}},
		For: model.Account{Purpose: "doctor"},
	})
	switch {
	case err != nil:
		return "", err
	case response.Fallback > 0:
		return "", fmt.Errorf("%s failed, and the fallback %s answered", described.Name, response.Model)
	case len(response.Message.Calls) == 0:
		return described.Name + " answers, though it did not call the tool that it was asked to", nil
	}
	return described.Name + " answers, and calls a tool", nil
}
