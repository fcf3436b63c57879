// Package terminal holds the tools that run things in a sandbox: terminal, process and execute_code.
package terminal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"talaria/shared/sandbox"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

const networkTaint = "a command that used the network"

// Shell is what the tools share.
type Shell struct {
	Open func(conversation.Scene) sandbox.Workspace
	// Peek is Open for a command that changes nothing, and so needs no checkpoint.
	Peek func(conversation.Scene) sandbox.Workspace
	Gate *approval.Gate
	// Conversations are told when their background commands end.
	Conversations *conversation.Store
	// Secrets are passed to the commands in the owner's own scope.
	Secrets map[string]string
	// Timeout is for a command that names none.
	Timeout time.Duration
	// AllowUnconfined is the host's waiver of the care that an unconfined or shared backend gets.
	AllowUnconfined bool
}

// Tools returns the three tools.
func (s Shell) Tools() []tool.Tool {
	return []tool.Tool{s.surveying(s.terminal()), s.process(), s.surveying(s.executeCode())}
}

type commandArguments struct {
	Command     string  `json:"command"`
	Timeout     float64 `json:"timeout,omitempty" jsonschema:"seconds, at most 600"`
	Workdir     string  `json:"workdir,omitempty"`
	Background  bool    `json:"background,omitempty" jsonschema:"only if you have the process tool"`
	Notify      *bool   `json:"notify_on_complete,omitempty" jsonschema:"false: do not tell me when it ends"`
	NotifyAlias *bool   `json:"notify,omitempty" alias:"notify_on_complete"`
}

func (s Shell) terminal() tool.Tool {
	return tool.New(tool.Tool{
		Name: "terminal", Toolset: "terminal", Timeout: tool.MaxTimeout,
		Description: "Run a bash command in your workspace. Files last between calls; cd and variables do not.",
		Ask: func(ctx context.Context, call tool.Call) (*conversation.Question, error) {
			in, err := tool.Arguments[commandArguments](call.Arguments)
			if err != nil {
				return nil, err
			}
			if err := (sandbox.Command{Script: in.Command}).Check(); err != nil {
				return nil, err
			}
			shown := in.Command
			if in.Workdir != "" {
				shown = "cd " + sandbox.Quote(in.Workdir) + "\n" + shown
			}
			return s.ask(ctx, call.Scene, shown, approval.Check(in.Command))
		},
	}, func(ctx context.Context, call tool.Call, in commandArguments) (tool.Result, error) {
		command := sandbox.Command{Script: in.Command, Dir: in.Workdir, Timeout: cmp.Or(seconds(in.Timeout), s.Timeout)}
		if in.Background {
			return s.startJob(ctx, call, command, *cmp.Or(in.Notify, in.NotifyAlias, new(true)))
		}
		return s.run(ctx, call.Scene, command, in.Command, approval.Check(in.Command))
	})
}

func seconds(count float64) time.Duration {
	return time.Duration(min(max(count, 0), sandbox.MaxTimeout.Seconds()) * float64(time.Second))
}

func (s Shell) ask(ctx context.Context, scene conversation.Scene, text string, findings approval.Findings) (*conversation.Question, error) {
	traits := s.Open(scene).Traits()
	if err := s.admit(scene, traits); err != nil {
		return nil, err
	}
	passed, _ := s.secrets(scene, text, findings)
	return s.Gate.AskCommand(ctx, scene, approval.Command{
		Text: text, Findings: findings, Secrets: slices.Sorted(maps.Keys(passed)), Unconfined: traits.Unconfined && !s.AllowUnconfined,
	})
}

// Refuse returns an error for a script that could not run as a command, whoever approved it.
func (s Shell) Refuse(scene conversation.Scene, script string) error {
	return cmp.Or(s.admit(scene, s.Open(scene).Traits()), s.Gate.Refuse(approval.Check(script)))
}

// admit keeps members from approving their own way into others' files.
func (s Shell) admit(scene conversation.Scene, traits sandbox.Traits) error {
	if traits.Shared && !s.AllowUnconfined && scene.Input.Sender.Role != conversation.Owner {
		return fmt.Errorf("only the owner can run commands, because the %s sandbox does not keep people's files apart here; the host can set terminal.allow_unconfined", traits.Name)
	}
	return nil
}

// secrets decides which a command gets. After outside content it gets only those that
// it plainly needs, and is asked about, so that other commands need no approval.
func (s Shell) secrets(scene conversation.Scene, text string, findings approval.Findings) (passed map[string]string, withheld []string) {
	if scene.Scope() != conversation.PersonScope(conversation.OwnerPerson) {
		return nil, nil
	}
	passed = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.Secrets)) {
		forGitHub := (name == "GH_TOKEN" || name == "GITHUB_TOKEN") && slices.Contains(findings.Programs, "gh")
		if scene.Taint == "" || strings.Contains(text, name) || forGitHub {
			passed[name] = s.Secrets[name]
		} else {
			withheld = append(withheld, name)
		}
	}
	return passed, withheld
}

func (s Shell) run(ctx context.Context, scene conversation.Scene, command sandbox.Command, text string, findings approval.Findings) (tool.Result, error) {
	var withheld []string
	command.Env, withheld = s.secrets(scene, text, findings)
	outcome, err := s.Open(scene).Run(ctx, command)
	if err != nil {
		return tool.Result{}, err
	}
	outcome.Output = approval.StripEscapes(outcome.Output)
	note := ""
	if len(withheld) > 0 && outcome.ExitCode != 0 {
		note = "Unset after outside content, unless the command names them: " + strings.Join(withheld, ", ")
	}
	result, err := tool.JSON(struct {
		sandbox.Outcome
		Note string `json:"note,omitempty"`
	}{outcome, note})
	result.Failed = outcome.ExitCode != 0
	if findings.Network {
		result.Taint = networkTaint
	}
	return result, err
}
