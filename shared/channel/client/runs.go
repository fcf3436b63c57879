package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// StopCommand takes an input's id, and stops that input's turn and no other.
const StopCommand = "stop-run"

// instructionsChoice holds a digest of the instructions that the system prompt was built with.
const instructionsChoice = "client_instructions"

var (
	// ErrNoRun means that the person has no such run.
	ErrNoRun = errors.New("no such run; they are kept for 7 days")
	// ErrKeyReused means that a key came again with a different request.
	ErrKeyReused = errors.New("that idempotency key was used for a different request; choose a new one")
	// ErrBadAnswer means that an answer fits no open question.
	ErrBadAnswer = errors.New("the answer was not taken")
)

// Request is one input from a client.
type Request struct {
	// Conversation is empty for a new one.
	Conversation string
	Text         string
	// Command lets text that looks like a slash command be one.
	Command bool
	Files   []channel.File
	// History starts the conversation's context, unless it has a session already.
	History []conversation.Entry
	Profile conversation.Profile
	// Key, unless empty, makes a repeat of the request return the first run. Fingerprint tells requests apart.
	Key, Fingerprint string
	// Label is the client's own name for the conversation.
	Label string

	// continued means that Continue chose Conversation and Label.
	continued bool
}

// Name is what the client called the conversation, if anything.
func (r Request) Name() string {
	if r.continued {
		return ""
	}
	return r.Label
}

// Run is an accepted request.
type Run struct {
	ID           string    `json:"id"`
	Input        string    `json:"input"`
	Conversation string    `json:"conversation"`
	Label        string    `json:"label,omitempty"`
	Created      time.Time `json:"created"`
	Fingerprint  string    `json:"fingerprint,omitempty"`
	// Unnamed means that the client did not choose the conversation.
	Unnamed bool `json:"unnamed,omitempty"`
	// Session and From say how far the journal had come before it.
	Session string `json:"session,omitempty"`
	From    int64  `json:"from,omitempty"`
}

// Client starts and watches the runs of one verified person, and can reach no others.
type Client struct {
	Feed
	Sender conversation.Sender
}

// New does no I/O.
func New(conversations *conversation.Store, sender conversation.Sender) Client {
	return Client{Feed{conversations}, sender}
}

// Named is the id of the person's conversation that a client calls name.
func (c Client) Named(name string) string {
	return "api:" + c.Sender.Person + ":" + conversation.Digest(name)
}

func (c Client) runKey(id string) store.Key {
	return store.Key{Partition: store.Partition(c.Conversations.Agent, "client-run", c.Sender.Person), Sort: id}
}

// Start accepts a request. After a nil error it will be answered.
func (c Client) Start(ctx context.Context, request Request) (Run, error) {
	if len(request.Text) > conversation.MaxInputBytes {
		return Run{}, conversation.ErrTooLong
	}
	run := Run{
		ID: conversation.Digest(c.Sender.Person + "/" + cmp.Or(request.Key, rand.Text())), Input: Platform + ":" + rand.Text(),
		Created: time.Now().UTC(), Fingerprint: request.Fingerprint, Unnamed: request.continued || request.Label+request.Conversation == "",
	}
	run.Label = cmp.Or(request.Label, run.ID)
	run.Conversation = cmp.Or(request.Conversation, c.Named(run.Label))
	request.Profile.Scope = cmp.Or(request.Profile.Scope, conversation.PersonScope(c.Sender.Person))
	current, err := c.Conversations.Load(ctx, run.Conversation)
	if err != nil {
		return Run{}, err
	}
	run.Session, run.From = current.Session.ID, current.Session.Length
	if run, err = c.record(ctx, run); err != nil {
		return Run{}, err
	}
	if run.Conversation != current.ID { // It repeats a request that went on with another conversation.
		if current, err = c.Conversations.Load(ctx, run.Conversation); err != nil {
			return Run{}, err
		}
	}
	if err := prepare(ctx, current, request); err != nil {
		return Run{}, err
	}
	input := c.input(run, request.Text)
	input.ID, input.Profile = run.Input, request.Profile
	if !request.Command || !channel.IsCommand(request.Text) {
		input.Kind = conversation.Chat
	}
	for _, file := range request.Files {
		blob, err := c.keep(ctx, run.Conversation, file.Data)
		if err != nil {
			return Run{}, fmt.Errorf("store an attachment: %w", err)
		}
		input.Attachments = append(input.Attachments, messaging.Attachment{Ref: blob, Name: file.Name, MediaType: file.MediaType, Size: int64(len(file.Data))})
	}
	return run, c.Conversations.Accept(ctx, run.Conversation, input)
}

// record stores a run, or returns the one that its key has led to already.
func (c Client) record(ctx context.Context, run Run) (Run, error) {
	write := store.Put(store.Item{Key: c.runKey(run.ID), Data: store.Encode(run), Expires: run.Created.Add(Lifetime)})
	if err := c.Conversations.Store.Table.Commit(ctx, write.IfAbsent()); !errors.Is(err, store.ErrConflict) {
		return run, err
	}
	first, err := c.Find(ctx, run.ID)
	switch {
	case errors.Is(err, ErrNoRun): // It has expired, and is yet to be cleared away.
		return run, c.Conversations.Store.Table.Commit(ctx, write)
	case err == nil && first.Fingerprint != run.Fingerprint:
		return Run{}, ErrKeyReused
	}
	return first, err
}

// prepare gives an idle conversation the request's history, and a new system prompt if its instructions have changed.
func prepare(ctx context.Context, c *conversation.Conversation, request Request) error {
	seed := len(request.History) > 0 && c.Session.ID == ""
	instructions := ""
	if request.Profile.Instructions != "" {
		instructions = conversation.Digest(request.Profile.Instructions)
	}
	if c.Turn != nil || len(c.Inbox) > 0 || !seed && c.Choices[instructionsChoice] == instructions {
		return nil
	}
	if seed {
		c.Switch(conversation.NewSession(request.Profile, time.Now()))
		// Carried messages reach the model, but are not searched again with every request that repeats them.
		start := conversation.Entry{Epoch: &conversation.Epoch{Reason: "history"}}
		for _, entry := range request.History {
			entry.Seq, start.Taint = 0, cmp.Or(start.Taint, entry.Taint)
			start.Epoch.Carried = append(start.Epoch.Carried, entry)
		}
		c.Append(start)
	}
	c.Session.Renew = c.Session.ID != ""
	c.Choices.Set(instructionsChoice, instructions)
	if err := c.Commit(ctx); !errors.Is(err, conversation.ErrStale) {
		return err
	}
	return nil // A repeat of the request got there first.
}

// Said is an entry for Request.History.
func Said(role model.Role, text string) conversation.Entry {
	return conversation.Entry{Message: &model.Message{Role: role, Text: text}, Opens: role == model.User}
}

func (c Client) input(run Run, command string) conversation.Input {
	return conversation.Input{
		ID: Platform + ":" + rand.Text(), Kind: conversation.Command, Text: command, Sender: c.Sender,
		From:    messaging.Address{Platform: Platform, Chat: run.Conversation},
		Profile: conversation.Profile{Kind: conversation.API, Scope: conversation.PersonScope(c.Sender.Person)},
	}
}

// Find returns one of the person's runs, or ErrNoRun.
func (c Client) Find(ctx context.Context, id string) (Run, error) {
	if len(id) != len(conversation.Digest("")) || strings.Trim(id, "0123456789abcdef") != "" {
		return Run{}, ErrNoRun
	}
	run, _, err := store.Load[Run](ctx, c.Conversations.Store.Table, c.runKey(id))
	if err == nil && run.ID == "" {
		err = ErrNoRun
	}
	return run, err
}

// Forget makes a run unknown. Its session stays.
func (c Client) Forget(ctx context.Context, run Run) error {
	return c.Conversations.Store.Table.Commit(ctx, store.Delete(c.runKey(run.ID)))
}

// Stop ends a run: by the command if it is under way, and by the mark if it has yet to start.
func (c Client) Stop(ctx context.Context, run Run) error {
	if err := c.Conversations.Store.Table.Commit(ctx, c.write(run.Conversation, string(stopping), Message{Kind: stopping, Input: run.Input})); err != nil {
		return err
	}
	return c.Conversations.Accept(ctx, run.Conversation, c.input(run, "/"+StopCommand+" "+run.Input))
}

// Answer answers a run's question, in any form that a message in chat could.
func (c Client) Answer(ctx context.Context, run Run, question Question, answer string) error {
	if _, ok := question.Match(answer); ok {
		return c.Conversations.Accept(ctx, run.Conversation, c.input(run, "/answer "+question.ID+" "+answer))
	}
	var ids []string
	for _, choice := range question.Choices {
		ids = append(ids, choice.ID)
	}
	return fmt.Errorf("%w: choose one of %s", ErrBadAnswer, strings.Join(ids, ", "))
}
