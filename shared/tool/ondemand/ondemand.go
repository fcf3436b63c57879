// Package ondemand has the three tools that stand in for seldom-used and MCP tools.
//
// Those tools' schemas reach the model as results, so finding one, or adding a
// server, changes no byte of the request's cached prefix.
package ondemand

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"talaria/shared/base/clip"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/service"
)

const (
	maxFound = 50
	maxNames = 20
	// fewHits are shown with their schemas, which saves a call of tool_describe.
	fewHits         = 3
	maxInstructions = 4000
	listTimeout     = 70 * time.Second
)

// Shelf finds the tools that are not in the model's list.
type Shelf struct {
	Registry *tool.Registry
}

type searchArguments struct {
	Queries []string `json:"queries,omitempty" jsonschema:"Keywords; none lists all"`
	Query   string   `json:"query,omitempty" alias:"queries"`
	Limit   int      `json:"limit,omitempty"`
}

type describeArguments struct {
	Names []string `json:"names,omitempty"`
	Name  string   `json:"name,omitempty" alias:"names"`
}

// Tools are tool_search, tool_describe and tool_call.
func (s Shelf) Tools() []tool.Tool {
	base := tool.Tool{
		Repeatable: true, Parallel: true, Timeout: listTimeout + 5*time.Second,
		Available: func(scene conversation.Scene) bool { return len(s.Registry.OnDemand(scene)) > 0 },
	}
	search, describe, call := base, base, base
	search.Name, search.Description = "tool_search", "Find on-demand tools."
	describe.Name, describe.Description = "tool_describe", "Get the arguments of on-demand tools."
	call.Name, call.Description, call.Redirect = "tool_call", "Run on-demand tools.", s.redirect
	call.Schema = []byte(callSchema)
	return []tool.Tool{tool.New(search, s.search), tool.New(describe, s.describe), call}
}

// Prompt names what a scene can load. It does no I/O.
func (s Shelf) Prompt(_ context.Context, scene conversation.Scene) (string, error) {
	var names []string
	for _, t := range s.Registry.OnDemand(scene) {
		if t.Members != nil {
			t.Name += "*"
		}
		names = append(names, t.Name)
	}
	if len(names) == 0 {
		return "", nil
	}
	return "On-demand tools (tool_search or tool_describe, then tool_call): " + strings.Join(names, ", ") + ".", nil
}

// stock is what could be listed, and why the rest could not.
type stock struct {
	specs    []model.ToolSpec
	problems []string
	outside  bool
}

// list asks the wanted families for their members, all at once.
func (s Shelf) list(ctx context.Context, scene conversation.Scene, wanted func(tool.Tool) bool) stock {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	tools := slices.DeleteFunc(s.Registry.OnDemand(scene), func(t tool.Tool) bool { return !wanted(t) })
	specs, failures := make([][]model.ToolSpec, len(tools)), make([]error, len(tools))
	var found stock
	var lists sync.WaitGroup
	for i, t := range tools {
		if t.Members == nil {
			specs[i] = []model.ToolSpec{t.Spec()}
			continue
		}
		found.outside = true
		lists.Go(func() { specs[i], failures[i] = t.Members(ctx) })
	}
	lists.Wait()
	found.specs = slices.Concat(specs...)
	for _, err := range failures {
		if err != nil {
			found.problems = append(found.problems, err.Error())
		}
	}
	return found
}

type entry struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"parameters,omitempty"`
	score       int
}

type answer[T any] struct {
	Tools    []T      `json:"tools"`
	More     int      `json:"more,omitempty"`
	Problems []string `json:"problems,omitempty"`
	// Instructions are those of the servers whose tools are shown.
	Instructions map[string]string `json:"server_instructions,omitempty"`
}

func (s Shelf) search(ctx context.Context, call tool.Call, in searchArguments) (tool.Result, error) {
	found := s.list(ctx, call.Scene, func(tool.Tool) bool { return true })
	terms := words(strings.Join(append(in.Queries, in.Query), " "))
	matches := []entry{}
	for _, spec := range found.specs {
		if points := score(spec, terms); points > 0 || len(terms) == 0 {
			matches = append(matches, entry{spec.Name, spec.Description, spec.Schema, points})
		}
	}
	slices.SortStableFunc(matches, func(a, b entry) int { return cmp.Compare(b.score, a.score) })
	limit := service.Within(in.Limit, 10, maxFound)
	if len(terms) == 0 {
		limit = service.Within(in.Limit, maxFound, maxFound)
	}
	shown := matches[:min(len(matches), limit)]
	var names []string
	for i := range shown {
		// Among many, the best get theirs too, since a loose query has weak hits as well.
		if names = append(names, shown[i].Name); len(shown) > fewHits && shown[i].score <= shown[fewHits].score {
			shown[i].Description, shown[i].Schema = fmt.Sprintf("%.200s", shown[i].Description), nil
		}
	}
	result, err := tool.JSON(answer[entry]{shown, len(matches) - len(shown), found.problems, s.instructions(call.Scene, names)})
	if len(found.problems) > 0 || slices.ContainsFunc(shown, func(e entry) bool { return strings.HasPrefix(e.Name, tool.MCPPrefix) }) {
		result.Taint = tool.ListingTaint
	}
	return result, err
}

// instructions are what the families of the named tools say of their use.
func (s Shelf) instructions(scene conversation.Scene, names []string) map[string]string {
	all := map[string]string{}
	for _, t := range s.Registry.OnDemand(scene) {
		if t.Instructions != nil && slices.ContainsFunc(names, t.Answers) && t.Instructions() != "" {
			all[t.Name+"*"] = clip.Runes(t.Instructions(), maxInstructions)
		}
	}
	return all
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// score counts a term in the name above one in the description. A plural finds its singular.
func score(spec model.ToolSpec, terms []string) int {
	name, description := strings.ToLower(spec.Name), words(spec.Description)
	points := 0
	for _, term := range terms {
		if len(term) < 3 && !slices.Contains(words(name), term) {
			continue
		}
		term = strings.TrimSuffix(term, "s")
		if strings.Contains(name, term) {
			points += 3
		}
		if slices.ContainsFunc(description, func(word string) bool { return strings.HasPrefix(word, term) }) {
			points++
		}
	}
	return points
}

func (s Shelf) describe(ctx context.Context, call tool.Call, in describeArguments) (tool.Result, error) {
	names := slices.DeleteFunc(append(in.Names, in.Name), func(name string) bool { return name == "" })
	if len(names) == 0 || len(names) > maxNames {
		return tool.Result{}, fmt.Errorf("give 1 to %d names", maxNames)
	}
	found := s.list(ctx, call.Scene, func(t tool.Tool) bool { return slices.ContainsFunc(names, t.Answers) })
	out := answer[model.ToolSpec]{Problems: found.problems, Instructions: s.instructions(call.Scene, names)}
	known := slices.Concat(found.specs, call.Offered)
	for _, name := range names {
		if at := slices.IndexFunc(known, func(spec model.ToolSpec) bool { return spec.Name == name }); at >= 0 {
			out.Tools = append(out.Tools, known[at])
		} else {
			out.Problems = append(out.Problems, fmt.Sprintf("there is no tool %.80q; tool_search finds them", name))
		}
	}
	if len(out.Tools) == 0 {
		return tool.Result{}, errors.New(strings.Join(out.Problems, "; "))
	}
	result, err := tool.JSON(out)
	if found.outside {
		result.Taint = tool.ListingTaint
	}
	return result, err
}
