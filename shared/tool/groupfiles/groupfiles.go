// Package groupfiles lets a person's direct chat reach the files of their groups. Nothing leads the other way.
package groupfiles

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/tool"
)

// Name is the tool's.
const Name = "group_files"

const schema = `{"type":"object","properties":{"group":{"type":"string"},` +
	`"tool":{"type":"string","enum":["read_file","search_files","patch","write_file"]},` +
	`"arguments":{"type":"object","description":"those of that tool"}},"required":["group","tool","arguments"]}`

// Groups holds what the tool needs.
type Groups struct {
	People    people.Store
	Approvals *approval.Gate
	// Files are the file tools.
	Files []tool.Tool
	// Wrap gives one what the registry would, which must see the group as the call's place.
	Wrap func(tool.Tool) tool.Tool
}

type arguments struct {
	Group     string                     `json:"group"`
	Tool      string                     `json:"tool"`
	Arguments map[string]json.RawMessage `json:"arguments"`
}

// Tool returns group_files.
func (g Groups) Tool() tool.Tool {
	return tool.Tool{
		Name: Name, Toolset: "file", OnDemand: true, Schema: []byte(schema), Ask: g.ask,
		Description: "Use a file tool on the files of one of this person's groups, to read or change a shared list such as ~/lists/shopping.md.",
		Available: func(scene conversation.Scene) bool {
			return scene.Input.Profile.Kind == conversation.Direct || scene.Input.Profile.Kind == conversation.Terminal
		},
		Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
			inner, there, _, err := g.enter(ctx, call)
			if err != nil {
				return tool.Result{}, err
			}
			return inner.Run(ctx, there)
		},
	}
}

// enter returns the file tool, and the call as if it were made in the group.
func (g Groups) enter(ctx context.Context, call tool.Call) (_ tool.Tool, there tool.Call, name string, _ error) {
	in, err := tool.Arguments[arguments](call.Arguments)
	if err != nil {
		return tool.Tool{}, call, "", err
	}
	at := slices.IndexFunc(g.Files, func(t tool.Tool) bool { return t.Name == in.Tool })
	if at < 0 {
		return tool.Tool{}, call, "", errors.New("the tool must be read_file, search_files, patch or write_file")
	}
	group, err := g.People.GroupOf(ctx, call.Input.Sender.Person, in.Group)
	if err != nil {
		return tool.Tool{}, call, "", err
	}
	if group.Scope == "" {
		theirs, _ := g.People.GroupsOf(ctx, call.Input.Sender.Person) // They only help the model along.
		return tool.Tool{}, call, "", fmt.Errorf("this person is in no group named %.40q; their groups are %q. "+
			"One that has no name gets it from `/group name NAME`, sent in its chat", in.Group, theirs)
	}
	call.Name, call.Conversation, call.Input.Profile.Kind, call.Input.Profile.Scope = in.Tool, group.Scope, conversation.Group, group.Scope
	call.Arguments, err = json.Marshal(in.Arguments)
	return g.Wrap(g.Files[at]), call, strings.ToLower(in.Group), err
}

func (g Groups) ask(ctx context.Context, call tool.Call) (*conversation.Question, error) {
	inner, there, name, err := g.enter(ctx, call)
	if err != nil {
		return nil, err
	}
	if inner.Ask != nil {
		if question, err := inner.Ask(ctx, there); question != nil || err != nil {
			return question, err
		}
	}
	if inner.Name == "read_file" || inner.Name == "search_files" {
		return nil, nil
	}
	return g.Approvals.Beyond(ctx, call.Scene, Name+" "+name, fmt.Sprintf("%s in the group %s: %s", inner.Name, name, there.Arguments))
}
