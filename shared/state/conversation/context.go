package conversation

import (
	"context"
	"slices"

	"talaria/shared/model"
)

// Context is what the model sees of a session. Its entries are never changed in place.
type Context struct {
	Prefix
	// Entries all hold messages.
	Entries []Entry
}

func (c *Context) apply(entry Entry) {
	switch {
	case entry.Epoch != nil:
		c.Prefix, c.Entries = entry.Epoch.Prefix, slices.Clip(entry.Epoch.Carried)
	case entry.Rewind != nil:
		c.Entries = slices.DeleteFunc(slices.Clone(c.Entries), func(e Entry) bool { return e.Seq >= *entry.Rewind })
	case entry.Message != nil:
		c.Entries = append(c.Entries, entry)
	}
}

// Messages renders entries for a request.
func Messages(entries ...Entry) []model.Message {
	messages := make([]model.Message, len(entries))
	for i, entry := range entries {
		messages[i] = *entry.Message
		if entry.Preface != "" {
			messages[i].Text = entry.Preface + "\n" + entry.Message.Text
		}
	}
	return messages
}

// Tokens sizes the context: what the provider last reported, plus an estimate of what came since.
func (c *Context) Tokens(session Session) int {
	if session.Tokens == 0 {
		return model.EstimatePrefix("", c.Tools) + estimateAll(c.System) + model.EstimateMessages(Messages(c.Entries...)...)
	}
	since := len(c.Entries)
	for since > 0 && c.Entries[since-1].Seq >= session.Measured {
		since--
	}
	return session.Tokens + model.EstimateMessages(Messages(c.Entries[since:]...)...)
}

func estimateAll(parts []string) int {
	total := 0
	for _, part := range parts {
		total += model.EstimateText(part)
	}
	return total
}

// ReadContext reads the live part of a session, or only its new entries if this process has seen it lately.
func (s *Store) ReadContext(ctx context.Context, session Session) (*Context, error) {
	known, from := s.Contexts.get(s.Agent, session)
	entries, err := s.Entries(ctx, session, from)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := s.restore(ctx, entry.Epoch); err != nil {
			return nil, err
		}
		known.apply(entry)
	}
	s.Contexts.put(s.Agent, session, known)
	return &known, nil
}

// OwnWords is what a person wrote in the entry, less whatever they forwarded or quoted from others.
func (e Entry) OwnWords() string {
	switch {
	case e.Message.Role != model.User || e.Person == "":
		return ""
	case e.Taint == "":
		return e.Message.Text
	default:
		return e.Own
	}
}

// OwnWords lists those of all the entries that have any.
func OwnWords(entries []Entry) []string {
	var said []string
	for _, entry := range entries {
		if own := entry.OwnWords(); own != "" {
			said = append(said, own)
		}
	}
	return said
}
