package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"talaria/shared/state/conversation"
	"talaria/shared/state/rate"
)

// throttle counts a sender's message. Past the limit, it returns a refusal to store in its
// place; all of a minute's refusals in a chat share an id, so one goes out and speaks for the rest.
func (g *Gateway) throttle(ctx context.Context, d *door, input conversation.Input) conversation.Input {
	if input.Kind == conversation.Command && strings.EqualFold(strings.TrimSpace(input.Text), "/stop") {
		return input
	}
	exceeded, ok := errors.AsType[*rate.Exceeded](rate.Take(ctx, g.store.Table, d.config.Agent, input.Sender.Person, d.config.Budget.MessagesPerMinute))
	if !ok {
		return input
	}
	window := fmt.Sprintf("%s/%d", input.Sender.Person, exceeded.Until.Unix())
	return conversation.Input{
		ID: strings.Join([]string{"rate", window, input.From.Platform, input.From.Chat, input.From.Thread}, "/"), Kind: conversation.Notice,
		From: input.From, Profile: input.Profile,
		Text: fmt.Sprintf("That is too many messages: the rate limit is %d a minute. I have not read %q, nor anything else that you send in "+
			"the %d seconds after it. Please send those again.", exceeded.Limit, conversation.Title(input.Text), exceeded.Seconds()),
	}
}
