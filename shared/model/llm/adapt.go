package llm

import (
	"slices"
	"strings"

	"talaria/shared/model"
)

// lessons are the options that a model has refused. They last as long as the process.
type lessons struct {
	maxOutput                                            int
	noEffort, noMarks, noStreamOptions, completionTokens bool
}

// learn records a lesson, and applies all of this model's to the request.
func (t *trial) learn(change func(*lessons)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := t.route.name + " " + t.route.BaseURL
	l := t.lessons[id]
	change(&l)
	t.lessons[id] = l
	t.wire.MaxOutput = lowest(t.wire.MaxOutput, l.maxOutput)
	t.wire.Quirks.NoStreamOptions = t.wire.Quirks.NoStreamOptions || l.noStreamOptions
	t.wire.Quirks.CompletionTokens = t.wire.Quirks.CompletionTokens || l.completionTokens
	if l.noEffort {
		t.wire.Effort = ""
	}
	if l.noMarks {
		t.wire.CacheTTL = ""
	}
}

// adapt changes the request to meet a refusal, and reports whether it could.
func (t *trial) adapt(f failure) bool {
	if f.kind == lowCredit && !t.loweredToFunds && f.number > 0 && f.number < t.wire.MaxOutput {
		t.loweredToFunds, t.wire.MaxOutput = true, f.number
		return true
	}
	if f.kind == capTooHigh || f.kind == noRoomForOutput {
		return t.lowerCap(f)
	}
	return (f.kind == invalid || f.kind == tooLarge || f.kind == noModel) && (t.dropOption(f) || t.dropContent(f))
}

func (t *trial) lowerCap(f failure) bool {
	// A server may first refuse a cap above its window, and then one that leaves no room for the input.
	if t.lowerings++; t.lowerings > 2 {
		return false
	}
	limit := 0
	for _, n := range f.limits {
		if n < t.wire.MaxOutput {
			limit = max(limit, n)
		}
	}
	if limit == 0 {
		t.wire.MaxOutput = max(t.wire.MaxOutput/4, 1)
		return true
	}
	t.wire.MaxOutput = limit
	if f.kind == capTooHigh {
		t.learn(func(l *lessons) { l.maxOutput = limit })
	}
	return true
}

func (t *trial) dropOption(f failure) bool {
	switch {
	case f.mentions("max_completion_tokens") && !t.wire.Quirks.CompletionTokens:
		t.learn(func(l *lessons) { l.completionTokens = true })
	case f.mentions("stream_options") && !t.wire.Quirks.NoStreamOptions:
		t.learn(func(l *lessons) { l.noStreamOptions = true })
	case f.mentions("cache_control", "cachepoint", "caching") && t.wire.CacheTTL != "":
		t.learn(func(l *lessons) { l.noMarks = true })
	case f.mentions("effort", "adaptive", "support thinking") && t.wire.Effort != "":
		t.learn(func(l *lessons) { l.noEffort = true })
	default:
		return false
	}
	return true
}

// dropContent gives up reasoning or images. Providers word these refusals in too many
// ways to list, so images go after any refusal that nothing else explains.
func (t *trial) dropContent(f failure) bool {
	messages := t.wire.Messages
	hasReplay := slices.ContainsFunc(messages, func(m model.Message) bool { return m.Replay != nil })
	hasImages := slices.ContainsFunc(messages, func(m model.Message) bool { return len(m.Images) > 0 })
	switch {
	case hasReplay && f.mentions("signature", "thinking", "reasoning", "encrypted", "different conversation"):
		t.dropReplay = true
		for i := range messages {
			messages[i].Replay = nil
		}
	case hasImages && (f.kind != noModel || f.mentions("image")):
		t.dropImages = true
		for i, m := range messages {
			if len(m.Images) > 0 {
				messages[i].Images = nil
				messages[i].Text = strings.TrimSpace(m.Text + "\n\n" + refusedImageNote)
			}
		}
	default:
		return false
	}
	return true
}
