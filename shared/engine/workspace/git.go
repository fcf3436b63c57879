package workspace

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"time"

	"talaria/shared/state/conversation"
)

// GitIdentity returns what gives the commands in a terminal's folders the user's name and address, which git would
// otherwise look for in a home that the sandbox hides. Git is asked once, at the first command.
func (w Workspaces) GitIdentity() func(context.Context, conversation.Scene) map[string]string {
	var once sync.Once
	identity := map[string]string{}
	return func(ctx context.Context, scene conversation.Scene) map[string]string {
		dirs := w.place(scene).Workdirs
		if len(dirs) == 0 {
			return nil
		}
		once.Do(func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
				git := exec.CommandContext(ctx, "git", "var", role+"_IDENT")
				git.Dir = dirs[0]
				printed, _ := git.Output() // With no git or no identity there is nothing to pass on.
				if name, rest, found := strings.Cut(string(printed), " <"); found {
					identity[role+"_NAME"] = name
					identity[role+"_EMAIL"], _, _ = strings.Cut(rest, ">")
				}
			}
		})
		return identity
	}
}
