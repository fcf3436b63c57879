package llm

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"talaria/shared/base/clip"
	"talaria/shared/base/guard"
)

// explain puts a failure that retrying did not cure into words for a chat, or passes it on for compression.
func (r route) explain(f failure) error {
	detail := r.detail(f.err)
	if remedy := r.bedrockAccess(f); remedy != "" {
		return &RefusedError{Reason: remedy}
	}
	var reason string
	switch f.kind {
	case tooLarge, noRoomForOutput:
		return finalError{&OverflowError{}}
	case badKey:
		reason = fmt.Sprintf("%s refused the key (%s). Check %s, and that it may use %s.", r.Title, detail, r.keySetting(), r.Model)
	case noCredit:
		reason = fmt.Sprintf("The account behind %s is out of credit (%s). Add credit, or choose another model with /model.", r.name, detail)
	case rateLimit:
		reason = fmt.Sprintf("%s is still limiting requests (%s). Use /retry in a few minutes, or set fallback_providers.", r.Title, detail)
	case noModel:
		reason = fmt.Sprintf("%s was not found (%s). Choose another with /model, or check %s.", r.name, detail, r.addressSetting())
		return &RefusedError{Reason: reason, Cause: errNoSuchModel}
	case filtered:
		reason = fmt.Sprintf("%s declined to answer under its content rules. Use /undo and rephrase, or choose another model with /model.", r.name)
	case empty:
		reason = fmt.Sprintf("No answer came from %s: its reply was empty three times. Use /retry, or choose another model with /model.", r.name)
	case callAsText:
		reason = fmt.Sprintf("%s keeps writing its tool calls as text, so they cannot run. If the server is yours, turn on its "+
			"tool-call parser; otherwise choose another model with /model.", r.name)
	case unreachable:
		reason = fmt.Sprintf("I could not reach %s (%s). Check %s.", r.name, detail, r.addressSetting())
	case passing:
		reason = fmt.Sprintf("%s did not answer (%s). Use /retry; if it goes on, check the provider and %s, or set fallback_providers.", r.name, detail, r.addressSetting())
	default:
		reason = fmt.Sprintf("%s refused the request (%s). Choose another model with /model, or start afresh with /new.", r.name, detail)
	}
	// The provider's own error is no cause: it may quote the key.
	return &RefusedError{Reason: reason, Passing: f.kind == passing || f.kind == unreachable || f.kind == rateLimit}
}

func (r route) keySetting() string {
	switch {
	case r.mode == bedrockMode && len(r.keys) == 0:
		return "the AWS credentials"
	case len(r.Keys) == 0:
		return "providers." + r.ID + ".key_env"
	default:
		return strings.Join(r.Keys, " or ")
	}
}

// detail is an error in one short line, without this route's keys or any address that may hold one.
func (r route) detail(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "it ran out of time"
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	const shortestSecret = 8 // Local servers take keys such as "x".
	text := err.Error()
	hide := func(secret string) {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, "[key]")
		}
	}
	for _, key := range r.keys {
		hide(key)
	}
	for _, value := range r.headers {
		hide(value)
	}
	return clip.Runes(strings.Join(strings.Fields(guard.NewRedactor().Redact(text)), " "), 300)
}

func roughly(d time.Duration) string {
	switch {
	case d > 2*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	case d > 2*time.Minute:
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	default:
		return fmt.Sprintf("%.0f seconds", max(d.Seconds(), 2))
	}
}
