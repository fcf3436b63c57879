package openaiapi

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/channel/client"
)

// digest names what has been said. Clients trim text, so space around it does not count.
func (list messages) digest() string {
	hash := sha256.New()
	for _, m := range list {
		text := strings.TrimSpace(m.Content.text)
		if text == "" && len(m.Content.images) == 0 {
			continue
		}
		fmt.Fprintf(hash, "%s %d %d %s", m.Role, len(m.Content.images), len(text), text)
		for _, image := range m.Content.images {
			fmt.Fprintf(hash, "%x", sha256.Sum256(image.Data))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// continueHistory has a request that names no session go on with the one in which its history was said.
func (x *exchange) continueHistory(ctx context.Context, request *client.Request) error {
	if request.Label != "" {
		x.spoken = nil // A named session has a history of its own, which the client's need not match.
	}
	if len(x.spoken) < 2 {
		return nil
	}
	return x.client.ContinueHistory(ctx, x.spoken[:len(x.spoken)-1].digest(), request)
}

// bookmark lets the client's next request find this session. It comes before the client has all of the answer.
func (x *exchange) bookmark(ctx context.Context, run client.Run, state client.State, answers ...string) {
	if len(x.spoken) == 0 || state.Status != client.Completed {
		return
	}
	for _, answer := range slices.Compact(answers) {
		said := append(slices.Clip(x.spoken), message{Role: "assistant", Content: content{text: answer}})
		if err := x.client.Bookmark(ctx, said.digest(), client.PlaceAfter(run, state)); err != nil {
			x.Log.WarnContext(ctx, "the client's next request will start a new session", "error", err)
		}
	}
}
