package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

// maxListed bounds a server's tools, resources and prompts, each.
const maxListed = 1000

// member is one of a server's tools, or a tool for its resources or prompts.
type member struct {
	model.ToolSpec
	readOnly bool
	run      func(context.Context, tool.Call) (tool.Result, error)
}

func (s *Server) prefix() string { return tool.MCPPrefix + config.ToolName(s.Name) + "__" }

func (s *Server) members(ctx context.Context, session *sdk.ClientSession) ([]member, error) {
	var members []member
	offers := session.InitializeResult().Capabilities
	if offers == nil {
		offers = &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}
	}
	if offers.Tools != nil {
		tools, err := collect(session.Tools(ctx, nil))
		if err != nil {
			return nil, err
		}
		for _, t := range tools {
			if s.admits(t.Name) {
				members = append(members, toolMember(session, t))
			}
		}
	}
	if offers.Resources != nil && config.On(s.Settings.Tools.Resources) {
		members = append(members, resourceMembers(session)...)
	}
	if offers.Prompts != nil && config.On(s.Settings.Tools.Prompts) {
		members = append(members, promptMembers(session)...)
	}
	taken := map[string]bool{}
	for i, m := range members {
		name := s.prefix() + config.ToolName(m.Name)
		if taken[name] { // As get-sum and get_sum would be.
			name += "_" + conversation.Digest(m.Name)[:6]
		}
		members[i].Name, taken[name] = name, true
	}
	return members, nil
}

func (s *Server) admits(name string) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // A malformed pattern is still a name.
		return matched || pattern == name
	}
	if filter := s.Settings.Tools; len(filter.Include) > 0 {
		return slices.ContainsFunc(filter.Include, matches)
	}
	return !slices.ContainsFunc(s.Settings.Tools.Exclude, matches)
}

func collect[T any](pages iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range pages {
		if err != nil {
			return nil, err
		}
		if all = append(all, item); len(all) == maxListed {
			break
		}
	}
	return all, nil
}

func toolMember(session *sdk.ClientSession, t *sdk.Tool) member {
	schema, _ := json.Marshal(t.InputSchema) // It was decoded from JSON just now.
	if model.JSONDepth(schema) > model.MaxJSONDepth {
		schema = []byte(`{"type":"object"}`)
	}
	return member{
		ToolSpec: model.ToolSpec{Name: t.Name, Description: fmt.Sprintf("%.4000s", t.Description), Schema: schema},
		readOnly: t.Annotations != nil && t.Annotations.ReadOnlyHint,
		run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
			answer, err := session.CallTool(ctx, &sdk.CallToolParams{Name: t.Name, Arguments: tool.Conform(call.Arguments, schema)})
			if err != nil {
				return tool.Result{}, err
			}
			result := render(answer.Content)
			if answer.StructuredContent != nil && !repeated(answer) {
				var structured tool.Result
				structured, err = tool.JSON(answer.StructuredContent)
				result.Text = strings.TrimSpace(result.Text + "\n" + structured.Text)
			}
			if answer.IsError {
				result = tool.Failure(result.Text)
			}
			return result, err
		},
	}
}

// repeated reports whether a result's text already holds its structured content, as the specification advises.
func repeated(answer *sdk.CallToolResult) bool {
	var said []any
	for _, part := range answer.Content {
		if text, ok := part.(*sdk.TextContent); ok {
			var value any
			if json.Unmarshal([]byte(text.Text), &value) == nil {
				said = append(said, value)
			} else {
				said = append(said, text.Text)
			}
		}
	}
	forms := []any{answer.StructuredContent}
	// Python's servers wrap a value that is no object as {"result": …}, and give a list's items one part each.
	if fields, ok := answer.StructuredContent.(map[string]any); ok && len(fields) == 1 {
		forms = slices.AppendSeq(forms, maps.Values(fields))
	}
	return slices.ContainsFunc(forms, func(form any) bool {
		same := func(value any) bool { return reflect.DeepEqual(value, form) }
		return slices.ContainsFunc(said, same) || same(said) || (len(said) == 1 && form == any(render(answer.Content).Text))
	})
}

func reader[In any](name, description string, run func(context.Context, In) (tool.Result, error)) member {
	t := tool.New(tool.Tool{Name: name, Description: description}, func(ctx context.Context, _ tool.Call, in In) (tool.Result, error) {
		return run(ctx, in)
	})
	return member{t.Spec(), true, t.Run}
}

func listing[T any](pages iter.Seq2[T, error]) (tool.Result, error) {
	all, err := collect(pages)
	if err != nil {
		return tool.Result{}, err
	}
	return tool.JSON(all)
}

type (
	resourceArguments struct {
		URI string `json:"uri"`
	}
	promptArguments struct {
		Name      string            `json:"name"`
		Arguments map[string]string `json:"arguments,omitempty"`
	}
)

func resourceMembers(session *sdk.ClientSession) []member {
	return []member{
		reader("list_resources", "List the server's resources.", func(ctx context.Context, _ struct{}) (tool.Result, error) {
			return listing(session.Resources(ctx, nil))
		}),
		reader("read_resource", "Read one of the server's resources.", func(ctx context.Context, in resourceArguments) (tool.Result, error) {
			answer, err := session.ReadResource(ctx, &sdk.ReadResourceParams{URI: in.URI})
			if err != nil {
				return tool.Result{}, err
			}
			var parts []sdk.Content
			for _, contents := range answer.Contents {
				parts = append(parts, &sdk.EmbeddedResource{Resource: contents})
			}
			return render(parts), nil
		}),
	}
}

func promptMembers(session *sdk.ClientSession) []member {
	return []member{
		reader("list_prompts", "List the server's prompts.", func(ctx context.Context, _ struct{}) (tool.Result, error) {
			return listing(session.Prompts(ctx, nil))
		}),
		reader("get_prompt", "Get one of the server's prompts.", func(ctx context.Context, in promptArguments) (tool.Result, error) {
			answer, err := session.GetPrompt(ctx, &sdk.GetPromptParams{Name: in.Name, Arguments: in.Arguments})
			if err != nil {
				return tool.Result{}, err
			}
			var parts []sdk.Content
			for _, message := range answer.Messages {
				parts = append(parts, message.Content)
			}
			return render(parts), nil
		}),
	}
}

func render(parts []sdk.Content) tool.Result {
	var result tool.Result
	var lines []string
	binary := func(mediaType string, data []byte) {
		switch {
		case strings.HasPrefix(mediaType, "image/"):
			result.Images = append(result.Images, model.Image{MediaType: mediaType, Data: data})
		case strings.HasPrefix(mediaType, "text/"):
			lines = append(lines, string(data))
		default:
			lines = append(lines, fmt.Sprintf("[%d bytes of %s, which cannot be shown]", len(data), mediaType))
		}
	}
	for _, part := range parts {
		switch part := part.(type) {
		case *sdk.TextContent:
			lines = append(lines, part.Text)
		case *sdk.ImageContent:
			binary(part.MIMEType, part.Data)
		case *sdk.AudioContent:
			binary(part.MIMEType, part.Data)
		case *sdk.ResourceLink:
			lines = append(lines, fmt.Sprintf("[resource %q at %s]", part.Name, part.URI))
		case *sdk.EmbeddedResource:
			if r := part.Resource; r != nil && len(r.Blob) > 0 {
				binary(r.MIMEType, r.Blob)
			} else if r != nil {
				lines = append(lines, r.Text)
			}
		}
	}
	result.Text = strings.Join(lines, "\n")
	return result
}
