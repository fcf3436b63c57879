package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"talaria/shared/engine/turn"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
)

// Approvals returns the commands that give, list and revoke approvals.
func Approvals(gate *approval.Gate) []Command {
	return []Command{
		{Name: "approve", Usage: "[session|always]", Summary: "Allow the action that I asked about", Immediate: true, Run: approve},
		{Name: "deny", Usage: "[REASON]", Summary: "Refuse the action that I asked about", Immediate: true, Run: func(ctx context.Context, c *turn.Control) (string, error) {
			return "", decide(ctx, c, strings.TrimSuffix(approval.Deny+": "+c.Arguments, ": "))
		}},
		{Name: "approvals", Usage: "[revoke KIND|all]", Summary: "List or revoke your standing approvals", Immediate: true, Run: standing(gate)},
		{Name: "yolo", Summary: "Turn your approvals off or on for this session", OwnerOnly: true, Immediate: true, Run: yolo},
	}
}

func approve(ctx context.Context, c *turn.Control) (string, error) {
	choice := cmp.Or(strings.ToLower(c.Arguments), approval.Once)
	if choice != approval.Once && choice != approval.Session && choice != approval.Always {
		return "", errors.New("use /approve, /approve session or /approve always")
	}
	return "", decide(ctx, c, choice)
}

func decide(ctx context.Context, c *turn.Control, choice string) error {
	if running := c.Running(); running != nil && running.Wait != nil && running.Wait.Question != nil && running.Wait.Question.Free {
		return errors.New("my question is not about an approval; answer it in your own words, or use /stop")
	}
	return c.Answer(ctx, "", choice)
}

func standing(gate *approval.Gate) func(context.Context, *turn.Control) (string, error) {
	return func(ctx context.Context, c *turn.Control) (string, error) {
		person := c.Input.Sender.Person
		switch action, kind := Word(c.Arguments); {
		case action == "revoke" && kind != "":
			count, err := gate.Revoke(ctx, person, kind)
			return fmt.Sprintf("Approvals revoked: %d.", count), err
		case action != "" && action != "list":
			return "", errors.New("use /approvals, or /approvals revoke KIND, or /approvals revoke all")
		}
		all, err := gate.List(ctx, person)
		var lines []string
		for _, s := range all {
			lasts := "always"
			if s.Session != "" {
				lasts = "in session " + Code(s.Session)
			}
			lines = append(lines, fmt.Sprintf("- %s: %s", Code(s.Kind), lasts))
		}
		return cmp.Or(strings.Join(lines, "\n"), "You have no standing approvals."), err
	}
}

func yolo(_ context.Context, c *turn.Control) (string, error) {
	person, reply := c.Input.Sender.Person, "I will not ask you for approvals in this session. /yolo again brings them back."
	word := strings.ToLower(c.Arguments)
	if word != "on" && (word != "" || c.Scene().Session.Notes[approval.YoloNote] != "") {
		person, reply = "", "I will ask for approvals again."
	}
	c.EditSession(func(session *conversation.Session) { session.Notes.Set(approval.YoloNote, person) })
	return reply, nil
}
