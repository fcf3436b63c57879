package toolscenarios

import (
	"testing"

	"talaria/shared/base/messaging"
)

func TestAnOrdinaryWeekNeedsAtMostTwoApprovals(t *testing.T) {
	w, page := newWorld(t, allowLoopback+"background_review_probability: 0", nil), readPage(t)
	const reminder = `do cronjob {"action":"create","schedule":"in 2h","prompt":"Call the dentist","no_agent":true}` + "\n"
	asked := 0
	say := func(text string) {
		w.Ask(text)
		for messages := w.Chat.Messages(); messages[len(messages)-1].Kind == messaging.Question && asked < 10; messages = w.Chat.Messages() {
			asked++
			w.Ask("/approve")
		}
		lacks(t, w.Chat.Texts()[len(w.Chat.Texts())-1], `"success":false`)
	}
	// The digest is set up after a look at its source, which is the worst case.
	say(page + `do cronjob {"action":"create","schedule":"every day at 9am","prompt":"Summarise the news"}` + "\n")
	for range 7 {
		say(page)
		say(reminder)
		say(page + reminder)
		say(page + `do write_file {"path":"lists/shopping.md","content":"- [ ] limes"}` + "\n")
	}
	if asked == 0 || asked > 2 {
		t.Errorf("%d approvals were asked for, want one or two", asked)
	}
}
