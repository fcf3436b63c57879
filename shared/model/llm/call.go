package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"talaria/shared/config"
	"talaria/shared/model"
)

const (
	longestSleep     = 10 * time.Second
	firstBackOff     = 500 * time.Millisecond
	emptyRetries     = 2
	defaultMaxOutput = 16384
)

// call is the state of one Complete.
type call struct {
	*Service
	request Request
	// shown is the text that OnText last got.
	shown string
	// wasted is what the failed attempts cost, in millionths of a dollar.
	wasted int64
}

// trial is the state of a call with one model of its chain.
type trial struct {
	*call
	route  route
	facts  facts
	pool   *pool
	wire   model.Request
	learnt lessons
	// notices are what the person should hear of, if this model answers.
	notices []string

	retries, empties, lowerings, reminders int
	loweredToFunds                         bool
	dropReplay, dropImages                 bool
}

// ask tries one entry of the chain. A default that is gone gives way to its successors; a model that somebody named never does.
func (c *call) ask(ctx context.Context, choice config.ModelChoice) (Response, error) {
	r, err := c.resolve(choice)
	if err != nil {
		return Response{}, err
	}
	response, err := c.try(ctx, r)
	for _, name := range r.successors {
		if !errors.Is(err, errNoSuchModel) || name == r.Model {
			continue
		}
		next := r
		next.Model, next.name = name, r.ID+":"+name
		answer, nextErr := c.try(ctx, next)
		if nextErr == nil {
			c.replaced.Store(r.ID, name)
		}
		// If no model is found, the address is more likely wrong, and the first failure says so.
		if !errors.Is(nextErr, errNoSuchModel) {
			return answer, nextErr
		}
	}
	return response, err
}

// try asks one model until it answers, or until nothing more can be done about its failure.
func (c *call) try(ctx context.Context, r route) (Response, error) {
	c.warmCatalogues(ctx, r)
	t := &trial{call: c, route: r, facts: c.factsOf(r), pool: c.openPool(ctx, r)}
	if slices.Contains(r.successors, r.Model) {
		t.notices = []string{fmt.Sprintf("My default model is not available at %s, so I use %s instead. /model chooses another.", r.Title, r.name)}
	}
	t.prepare()
	for {
		key, err := t.pool.take(ctx)
		if err != nil {
			return Response{}, err
		}
		reply, err := t.attempt(ctx, key)
		if err == nil {
			return Response{
				Message: reply.Message, Usage: t.withWaste(reply.Usage), Model: r.name,
				CutOff: reply.Stop == model.OutOfTokens, Filtered: reply.Stop == model.Filtered,
				DropReplay: t.dropReplay, DropImages: t.dropImages, Notices: t.untold(ctx, t.notices),
			}, nil
		}
		if _, final := errors.AsType[finalError](err); final {
			return Response{}, err
		}
		c.wasted += reply.Usage.MicroUSD
		if err := t.recover(ctx, key, classify(err)); err != nil {
			return Response{}, err
		}
	}
}

// withWaste keeps the tokens of the answer alone, which measure the conversation, but the cost of all attempts.
func (c *call) withWaste(usage model.Usage) model.Usage {
	usage.MicroUSD += c.wasted
	return usage
}

func (t *trial) prepare() {
	r := t.request
	t.wire = model.Request{
		Model: t.route.Model, Tools: r.Tools, ForbidTools: r.ForbidTools, CacheKey: r.CacheKey,
		System:    slices.DeleteFunc(slices.Clone(r.System), blank),
		Messages:  repair(r.Messages, t.route),
		MaxOutput: cmp.Or(r.MaxOutput, t.config.Model.MaxTokens, max(min(defaultMaxOutput, t.facts.Window/4), 1)),
		Effort:    strings.ToLower(strings.TrimSpace(cmp.Or(r.Effort, t.config.Turn.ReasoningEffort))),
		CacheTTL:  t.route.cacheTTL(t.config.PromptCaching.CacheTTL),
		ExtraBody: t.route.extraBody, Quirks: t.route.quirks,
	}
	t.wire.MaxOutput = lowest(t.wire.MaxOutput, t.facts.MaxOutput)
	t.learn(func(*lessons) {})
}

// recover returns nil if another attempt is worth making, having waited or changed what it must.
func (t *trial) recover(ctx context.Context, key string, f failure) error {
	switch f.kind {
	case overflow:
		return finalError{&OverflowError{Window: f.number}}
	case overAllowance:
		return t.fitAllowance(f)
	case callAsText:
		if t.reminders++; t.reminders <= emptyRetries {
			t.remind()
			return nil
		}
	case empty:
		if t.empties++; t.empties <= emptyRetries {
			return nil
		}
	case badKey, noCredit, rateLimit:
		if t.pool.bench(ctx, key, f) {
			return nil
		}
		if f.kind == rateLimit {
			return t.backOff(ctx, f)
		}
	case passing:
		if ctx.Err() == nil {
			return t.backOff(ctx, f)
		}
	default:
		if t.adapt(f) {
			return nil
		}
		if f.kind == lowCredit {
			f.kind = noCredit
			return t.recover(ctx, key, f)
		}
	}
	return t.route.explain(f)
}

func (t *trial) backOff(ctx context.Context, f failure) error {
	if t.retries++; t.retries > t.config.Turn.APIMaxRetries && f.wait <= longestSleep {
		return t.route.explain(f)
	}
	step := min(firstBackOff<<min(t.retries-1, 4), longestSleep)
	if f.kind == rateLimit && f.wait == 0 {
		step *= 2
	}
	delay := cmp.Or(f.wait, min(step+rand.N(step/4), longestSleep))
	return sleep(ctx, time.Now().Add(delay), t.route)
}

// sleep waits until a time that is near, and hands a longer wait to the caller, where it costs no compute.
func sleep(ctx context.Context, until time.Time, r route) error {
	wait := &WaitError{Until: until, Reason: r.Title + " is busy or limiting requests, so I will try again in " + roughly(time.Until(until)) + "."}
	if deadline, ok := ctx.Deadline(); time.Until(until) > longestSleep || (ok && until.After(deadline)) {
		return wait
	}
	select {
	case <-time.After(time.Until(until)):
		return nil
	case <-ctx.Done():
		return wait
	}
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// lowest applies a limit, of which zero means none.
func lowest(value, limit int) int {
	if limit > 0 {
		return min(value, limit)
	}
	return value
}
