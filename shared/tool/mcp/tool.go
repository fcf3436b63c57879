package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"talaria/shared/model"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

// Tool stands for all of the server's tools. What a server says of them never makes one repeatable.
func (s *Server) Tool(approvals *approval.Gate) tool.Tool {
	return tool.Tool{
		Name: s.prefix(), Description: "The tools of the MCP server " + s.Name + ".", Toolset: "mcp-" + s.Name, OnDemand: true,
		Timeout: time.Duration(cmp.Or(s.Settings.Timeout, 300)) * time.Second,
		Members: s.List, Instructions: s.instructions, Run: s.run,
		Ask: func(ctx context.Context, call tool.Call) (*conversation.Question, error) {
			// No tool could be found without reading the list, so that alone is no reason to ask.
			scene := call.Besides(tool.ListingTaint)
			if scene.Taint == "" || approvals.Waived(scene) {
				return nil, nil
			}
			if m, err := s.find(ctx, call.Name); err != nil || m.readOnly {
				return nil, err
			}
			return approvals.Beyond(ctx, scene, call.Name, call.Name+" "+string(call.Arguments))
		},
	}
}

// List describes the tools that pass the filters.
func (s *Server) List(ctx context.Context) ([]model.ToolSpec, error) {
	members, err := s.open(ctx)
	var specs []model.ToolSpec
	for _, m := range members {
		specs = append(specs, m.ToolSpec)
	}
	return specs, err
}

func (s *Server) find(ctx context.Context, name string) (member, error) {
	members, err := s.open(ctx)
	for _, m := range members {
		if m.Name == name {
			return m, nil
		}
	}
	return member{}, cmp.Or(err, fmt.Errorf("there is no tool %.80q; tool_search finds them", name))
}

func (s *Server) run(ctx context.Context, call tool.Call) (tool.Result, error) {
	m, err := s.find(ctx, call.Name)
	if err != nil {
		return tool.Result{}, err
	}
	result, err := m.run(ctx, call)
	if err != nil && ctx.Err() == nil {
		result, err = tool.Failure(err.Error()), nil // The words may be the server's.
	}
	result.Taint = "the MCP server " + s.Name
	return result, err
}

func (s *Server) instructions() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session == nil {
		return ""
	}
	return s.session.InitializeResult().Instructions
}
