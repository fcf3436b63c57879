package email

import (
	"cmp"
	"context"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/store"
)

// threadLifetime is how long after a mail an answer to it still finds its thread.
const threadLifetime = 365 * 24 * time.Hour

var sesID = regexp.MustCompile(`^<([\w-]+)@[\w.-]*amazonses\.com>$`)

// sesThreads remembers the thread of each mail that SES sent. SES replaces our Message-ID, which names the thread,
// and some mail programs cite only the mail that they answer.
type sesThreads struct {
	agent string
	table store.Table
}

func (t sesThreads) key(id string) store.Key {
	return store.Key{Partition: store.Partition(t.agent, "mail-thread"), Sort: id}
}

// note cannot fail, since the mail has left.
func (t sesThreads) note(ctx context.Context, id, thread string) {
	if err := t.table.Commit(ctx, store.Put(store.Item{Key: t.key(id), Data: store.Encode(thread), Expires: time.Now().Add(threadLifetime)})); err != nil {
		slog.WarnContext(ctx, "an answer to this mail may start a new conversation", "error", err)
	}
}

// rejoin puts a mail in the thread of the latest one of ours that it cites.
func (t sesThreads) rejoin(ctx context.Context, from *messaging.Address) error {
	for _, cited := range slices.Backward(strings.Fields(from.Extra[referencesKey])) {
		if match := sesID.FindStringSubmatch(cited); match != nil {
			if thread, _, err := store.Load[string](ctx, t.table, t.key(match[1])); err != nil || thread != "" {
				from.Thread = cmp.Or(thread, from.Thread)
				return err
			}
		}
	}
	return nil
}
