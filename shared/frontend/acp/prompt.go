package acp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"talaria/shared/channel"
	"talaria/shared/channel/client"
	"talaria/shared/engine/command"
	"talaria/shared/model"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
)

const stopPatience = 15 * time.Second

func requestOf(blocks []sdk.ContentBlock) (request client.Request, err error) {
	var texts []string
	attach := func(name, encoded string) {
		data, bad := base64.StdEncoding.DecodeString(encoded)
		if request.Files = append(request.Files, channel.File{Name: name, Data: data}); bad != nil {
			err = invalid("an attachment is not in base64")
		}
	}
	for _, block := range blocks {
		switch {
		case block.Text != nil:
			texts = append(texts, block.Text.Text)
		case block.Image != nil:
			attach("image."+path.Base(block.Image.MimeType), block.Image.Data)
		case block.ResourceLink != nil:
			texts = append(texts, fmt.Sprintf("[%s](%s)", block.ResourceLink.Name, block.ResourceLink.Uri))
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			file := block.Resource.Resource.TextResourceContents
			texts = append(texts, file.Uri+":\n"+command.Block("", file.Text))
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			file := block.Resource.Resource.BlobResourceContents
			attach(path.Base(file.Uri), file.Blob)
		default:
			return request, invalid("a prompt may hold text, images and resources")
		}
	}
	if request.Text = strings.TrimSpace(strings.Join(texts, "\n")); request.Text == "" && len(request.Files) == 0 {
		return request, invalid("the prompt is empty")
	}
	return request, err
}

func (s *session) prompt(ctx context.Context, blocks []sdk.ContentBlock) (sdk.StopReason, error) {
	request, err := requestOf(blocks)
	if err != nil {
		return "", err
	}
	// The protocol has no way to ask an open question in the middle of a turn.
	request.Profile = conversation.Profile{Kind: conversation.Terminal, Without: []string{"clarify"}}
	request.Conversation, request.Command = s.conversation(), true
	run, err := s.Start(context.WithoutCancel(ctx), request)
	if err != nil {
		return "", err
	}
	t := &turn{session: s, run: run}
	state, err := s.Follow(ctx, run, func(event client.Event) error { return t.tell(ctx, event) })
	switch {
	case ctx.Err() != nil:
		return sdk.StopReasonCancelled, t.stop(ctx)
	case err != nil:
		_ = t.stop(ctx) // The first fault is the one to report.
		return "", err
	case state.Status == client.Cancelled:
		return sdk.StopReasonCancelled, nil
	case state.Status == client.Failed && channel.IsCommand(request.Text):
		return sdk.StopReasonEndTurn, s.update(ctx, sdk.UpdateAgentMessageText(state.Output))
	case state.Status == client.Failed:
		return "", sdk.NewRequestError(sdk.NewInternalError(nil).Code, state.Output, nil)
	case state.Exhausted:
		return sdk.StopReasonMaxTurnRequests, nil
	default:
		return sdk.StopReasonEndTurn, nil
	}
}

// turn shows one run to the editor.
type turn struct {
	*session
	run   client.Run
	calls int
	// open are the calls with no result yet. They get ids of our own, since providers use theirs again.
	open []openCall
}

type openCall struct {
	provider string
	id       sdk.ToolCallId
}

// stop waits for the turn to end, so that the next prompt does not find it running.
func (t *turn) stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
	defer cancel()
	if err := t.Stop(ctx, t.run); err != nil {
		return err
	}
	if _, err := t.Follow(ctx, t.run, nil); ctx.Err() == nil {
		return err
	}
	return nil
}

func (t *turn) tell(ctx context.Context, event client.Event) error {
	switch {
	case event.Text != "":
		return t.update(ctx, sdk.UpdateAgentMessageText(event.Text))
	case event.Call != nil:
		t.calls++
		id := sdk.ToolCallId(fmt.Sprint(t.run.ID, "-", t.calls))
		t.open = append(t.open, openCall{event.Call.ID, id})
		return t.update(ctx, sdk.StartToolCall(id, titleOf(*event.Call), sdk.WithStartKind(kindOf(event.Call.Name)),
			sdk.WithStartStatus(sdk.ToolCallStatusInProgress), sdk.WithStartRawInput(json.RawMessage(event.Call.Arguments))))
	case event.Result != nil:
		return t.finishCall(ctx, *event.Result)
	case event.Question != nil:
		return t.ask(ctx, *event.Question)
	}
	return nil
}

func textContent(text string) sdk.ToolCallUpdateOpt {
	return sdk.WithUpdateContent([]sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(text))})
}

func (t *turn) finishCall(ctx context.Context, result model.Message) error {
	i := slices.IndexFunc(t.open, func(call openCall) bool { return call.provider == result.CallID })
	if i < 0 {
		return nil
	}
	id, status := t.open[i].id, sdk.ToolCallStatusCompleted
	if t.open = slices.Delete(t.open, i, i+1); result.Failed {
		status = sdk.ToolCallStatusFailed
	}
	return t.update(ctx, sdk.UpdateToolCall(id, sdk.WithUpdateStatus(status), textContent(command.Block("", result.Text))))
}

func (t *turn) ask(ctx context.Context, question client.Question) error {
	request := sdk.RequestPermissionRequest{SessionId: t.id, ToolCall: sdk.ToolCallUpdate{ToolCallId: sdk.ToolCallId(question.ID)}}
	if len(t.open) > 0 {
		request.ToolCall.ToolCallId = t.open[0].id
	}
	request.ToolCall.Content = sdk.UpdateToolCall(request.ToolCall.ToolCallId, textContent(question.Text)).ToolCallUpdate.Content
	for _, choice := range question.Choices {
		kind := sdk.PermissionOptionKindAllowOnce
		if choice.Refuses {
			kind = sdk.PermissionOptionKindRejectOnce
		} else if choice.ID == approval.Session || choice.ID == approval.Always {
			kind = sdk.PermissionOptionKindAllowAlways
		}
		request.Options = append(request.Options, sdk.PermissionOption{OptionId: sdk.PermissionOptionId(choice.ID), Name: choice.Label, Kind: kind})
	}
	response, err := t.editor.RequestPermission(ctx, request)
	if err != nil {
		return err
	}
	if chosen := response.Outcome.Selected; chosen != nil {
		return t.Answer(ctx, t.run, question, string(chosen.OptionId))
	}
	return t.Stop(ctx, t.run)
}

func titleOf(call model.Call) string {
	var about struct{ Command, Path, Query, URL, Name string }
	_ = json.Unmarshal([]byte(call.Arguments), &about) // The tool's name alone will do.
	return conversation.Title(strings.Join([]string{call.Name, about.Command, about.Path, about.Query, about.URL, about.Name}, " "))
}

func kindOf(tool string) sdk.ToolKind {
	switch tool {
	case "read_file", "skill_view":
		return sdk.ToolKindRead
	case "write_file", "patch":
		return sdk.ToolKindEdit
	case "search_files", "session_search", "web_search":
		return sdk.ToolKindSearch
	case "terminal", "process", "execute_code":
		return sdk.ToolKindExecute
	case "web_extract", "browser_navigate":
		return sdk.ToolKindFetch
	default:
		return sdk.ToolKindOther
	}
}
