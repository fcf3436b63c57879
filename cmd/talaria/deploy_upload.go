package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"talaria/shared/admin/transfer"
	"talaria/shared/app/agent"
)

// offerUpload moves this machine's sessions, memory, skills and jobs to a stack that has none, if the user wants that.
func offerUpload(ctx context.Context, env *environment, wanted bool) error {
	if _, err := os.Stat(env.home.Database()); err != nil {
		return nil // Nothing has ever run here.
	}
	env.local = false
	stack, err := env.deployment(ctx)
	if err != nil {
		return err
	}
	env.local, env.stack = true, nil
	here, err := env.store(ctx)
	if err != nil {
		return err
	}
	if err := transfer.CheckEmpty(ctx, here.Table, env.agent); !errors.Is(err, transfer.ErrOccupied) {
		return err
	}
	if !wanted && (transfer.CheckEmpty(ctx, stack.Store.Table, env.agent) != nil || !confirmUpload(env)) {
		return nil
	}
	return uploadData(ctx, env, stack)
}

func confirmUpload(env *environment) bool {
	if _, ok := terminalOf(env.in); !ok {
		fmt.Fprintln(env.errOut, "This machine's sessions, memory, skills and jobs stay here. `talaria deploy --upload` copies them.")
		return false
	}
	fmt.Fprint(env.errOut, "Copy this machine's sessions, memory, skills and jobs to the stack? [Y/n] ")
	answer, _ := bufio.NewReader(env.in).ReadString('\n') // No answer is no yes.
	return answer != "" && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "n")
}

// uploadData moves the agent of this machine to a stack on which it has no data yet.
func uploadData(ctx context.Context, env *environment, stack *deployed) error {
	dir, err := os.MkdirTemp("", "talaria-upload-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	from, err := env.agentParts(ctx)
	if err != nil {
		return err
	}
	to, err := agent.NewHost(env.optionsOn(stack)).Agent(ctx, env.agent)
	if err != nil {
		return err
	}
	report, err := transfer.Export(ctx, from, env.home.AgentDir(env.agent), dir)
	if err == nil {
		err = (&transfer.Source{Dir: dir}).Data(ctx, to, report)
		fmt.Fprintln(env.errOut, report)
	}
	return err
}
