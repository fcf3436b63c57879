// Package batch runs a file of prompts through the queue, and writes what happened as training data.
//
// Each prompt has a conversation and a scope of its own, so it sees no memory or
// file of the owner's or of another prompt, and teaches the agent nothing.
package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"talaria/shared/channel/client"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

// Batch is one named run over a dataset.
type Batch struct {
	Client client.Client
	Tools  []tool.Tool
	Output *Output

	Distribution Distribution
	Seed         uint64
	// Profile holds the model, instructions and limits.
	Profile conversation.Profile
	// Size is the number of prompts to a file, and Workers how many run at once.
	Size, Workers int
	// Progress is told of each prompt that ends, and why if it failed.
	Progress func(done, total int, failure string)
}

// Record is one line of the output.
type Record struct {
	PromptIndex   int                  `json:"prompt_index"`
	Conversations []Turn               `json:"conversations"`
	Metadata      Metadata             `json:"metadata"`
	Completed     bool                 `json:"completed"`
	Partial       bool                 `json:"partial"`
	APICalls      int                  `json:"api_calls"`
	ToolsetsUsed  []string             `json:"toolsets_used"`
	ToolStats     map[string]ToolStats `json:"tool_stats"`
	ToolErrors    map[string]int       `json:"tool_error_counts"`
}

// Metadata says where a record came from. Every record has every field, so that loaders find one schema.
type Metadata struct {
	BatchNum  int       `json:"batch_num"`
	Timestamp time.Time `json:"timestamp"`
	Model     string    `json:"model"`
	PromptID  string    `json:"prompt_id"`
	USD       float64   `json:"cost_usd"`
	// InventedTools counts the calls of tools that do not exist.
	InventedTools int    `json:"invented_tools"`
	Error         string `json:"error"`
}

// ToolStats counts a tool's calls.
type ToolStats struct {
	Count   int `json:"count"`
	Success int `json:"success"`
	Failure int `json:"failure"`
}

// Conversations is what the ids of all of a batch's conversations start with.
func (b Batch) Conversations() string { return "batch:" + b.Output.state.ID }

// Run works through the prompts that have no record yet. Even after an error, the output holds all that ended.
func (b Batch) Run(ctx context.Context, prompts []Prompt) (Statistics, error) {
	left := slices.DeleteFunc(slices.Clone(prompts), b.Output.has)
	var mu sync.Mutex
	done, failed := len(prompts)-len(left), 0
	b.Progress(done, len(prompts), "")
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(b.Workers)
	for _, prompt := range left {
		mu.Lock()
		attempt := b.Output.state.Failures[prompt.ID]
		mu.Unlock()
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			record, err := b.ask(ctx, prompt, attempt)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			failure := record.Metadata.Error
			if done++; failure != "" {
				failed, failure = failed+1, fmt.Sprintf("Prompt %d failed: %s", prompt.Index, failure)
			}
			b.Progress(done, len(prompts), failure)
			return b.Output.add(record)
		})
	}
	err := group.Wait()
	statistics, mergeErr := b.Output.merge(len(prompts), failed)
	return statistics, errors.Join(err, mergeErr)
}

// ask names its run after the prompt and the attempt, so that a batch that was interrupted pays for no turn twice.
func (b Batch) ask(ctx context.Context, prompt Prompt, attempt int) (Record, error) {
	id := fmt.Sprintf("%s:%s-%d", b.Conversations(), prompt.ID, attempt)
	profile := b.Profile
	profile.Kind, profile.Scope, profile.Unattended = conversation.Dataset, conversation.GroupScope(id), true
	profile.Toolsets = b.Distribution.Sample(b.Seed, prompt)
	run, err := b.Client.Start(ctx, client.Request{Conversation: id, Key: id, Text: prompt.Text, Profile: profile})
	if err != nil {
		return Record{}, err
	}
	state, err := b.Client.Follow(ctx, run, nil)
	if err != nil {
		return Record{}, err
	}
	trajectory, err := Read(ctx, b.Client.Conversations, state.Session)
	if err != nil {
		return Record{}, err
	}
	answered := state.Status == client.Completed
	record := Record{
		PromptIndex: prompt.Index, Conversations: trajectory.Conversations, ToolsetsUsed: profile.Toolsets,
		Completed: answered && !state.Exhausted, Partial: state.Exhausted,
		Metadata: Metadata{
			BatchNum: prompt.Index / b.Size, Timestamp: trajectory.Timestamp, Model: trajectory.Model, PromptID: prompt.ID, USD: float64(state.Usage.MicroUSD) / 1e6,
		},
	}
	if !answered && !state.Exhausted {
		record.Metadata.Error = string(state.Status) + ": " + state.Output
	}
	b.count(&record, trajectory.entries)
	return record, nil
}

func (b Batch) count(record *Record, entries []conversation.Entry) {
	record.ToolStats, record.ToolErrors = map[string]ToolStats{}, map[string]int{}
	for _, t := range b.Tools {
		record.ToolStats[t.Name], record.ToolErrors[t.Name] = ToolStats{}, 0
	}
	var calls []model.Call
	for _, entry := range entries {
		if entry.Model != "" {
			record.APICalls, calls = record.APICalls+1, entry.Message.Calls
		}
		if entry.Message.Role != model.Tool {
			continue
		}
		i := slices.IndexFunc(b.Tools, func(t tool.Tool) bool { return t.Answers(toolName(entry, calls)) })
		if i < 0 {
			record.Metadata.InventedTools++
			continue
		}
		name := b.Tools[i].Name
		stats := record.ToolStats[name]
		if stats.Count++; entry.Message.Failed {
			stats.Failure++
		} else {
			stats.Success++
		}
		record.ToolStats[name], record.ToolErrors[name] = stats, stats.Failure
	}
}
