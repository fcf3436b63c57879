// Package store defines everything that Talaria asks of its surroundings.
//
// The table is the truth. Queue, timers and bus are doorbells, which may be
// lost, late or doubled: whatever is unfinished also carries a due time in the
// table. One suite, storetest, holds every implementation to the same behaviour.
package store

import (
	"context"
	"errors"
	"time"
)

// Format is the version of every record and queue message that this release writes.
const Format = 1

var (
	// ErrNotFound means that there is no such item or blob.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that a condition failed and nothing was written.
	ErrConflict = errors.New("condition failed")
	// ErrCeiling means that an Add would have passed its ceiling and was not made.
	ErrCeiling = errors.New("ceiling reached")
	// ErrInvalid means that a request breaks a limit, so repeating it cannot help.
	ErrInvalid = errors.New("invalid storage request")
	// ErrNewerFormat means that a later release wrote the record.
	ErrNewerFormat = errors.New("written by a newer release of Talaria; upgrade to open it")
)

// Store bundles the services of one deployment or one home.
type Store struct {
	Table   Table
	Blobs   Blobs
	Queue   Queue
	Timers  Timers
	Bus     Bus
	Secrets Secrets
	// Mail is nil except in a deployment.
	Mail Mailer
}

// Blobs holds large values. Names are slash-separated and start with the agent's name.
type Blobs interface {
	// Get returns the blob, or ErrNotFound.
	Get(ctx context.Context, name string) (Blob, error)
	// Put stores data and returns its tag, or ErrConflict if the condition fails.
	Put(ctx context.Context, name string, data []byte, when BlobCondition) (tag string, err error)
	// Delete removes a blob. A missing one is no error.
	Delete(ctx context.Context, name string) error
	// List describes the blobs under a prefix, in order of name.
	List(ctx context.Context, prefix string) ([]BlobInfo, error)
	// Purge removes the blobs under a prefix along with their old versions.
	Purge(ctx context.Context, prefix string) error
}

// MaxBlobBytes is the size of the largest blob.
const MaxBlobBytes = 512 << 20

// Blob is stored data with the tag that names this version of it.
type Blob struct {
	Data []byte
	Tag  string
}

// BlobInfo describes a blob without its data.
type BlobInfo struct {
	Name string
	Size int64
	Tag  string
}

// BlobCondition guards a Put. The zero value always holds.
type BlobCondition struct {
	Absent bool
	Tag    string
}

// Alarm is what a timer delivers: the item that has fallen due.
type Alarm struct {
	Format int `json:"format"`
	Key    Key `json:"key"`
}

// Timers make due items prompt. A timer fires once, up to a minute late, and deletes itself.
type Timers interface {
	// Set arranges an Alarm for key. Setting the same key and time twice is no error.
	// Timers are never cancelled: whoever gets an alarm checks the item.
	Set(ctx context.Context, key Key, at time.Time) error
}

// Event announces something that happened to an agent's conversation.
type Event struct {
	Format       int    `json:"format"`
	Type         string `json:"type"`
	Agent        string `json:"agent"`
	Conversation string `json:"conversation,omitempty"`
	Scope        string `json:"scope,omitempty"`
	Session      string `json:"session,omitempty"`
	// Probe is set in a ProbeSent.
	Probe string `json:"probe,omitempty"`
}

// Bus carries events to background work.
type Bus interface {
	Publish(ctx context.Context, event Event) error
}

// Shelf separates an agent's variables by who may read them.
type Shelf string

// The shelves.
const (
	// Inbound holds what verifies and authorises requests. It is all that the webhook can read.
	Inbound Shelf = "inbound"
	// Private holds the rest: model keys, bot tokens.
	Private Shelf = "private"
)

// MaxSecretBytes is the size of the largest variable.
const MaxSecretBytes = 4096

// Secrets holds an agent's variables, which are the lines of its .env.
type Secrets interface {
	// Read returns at least the variables on a shelf; a home has one file for both.
	Read(ctx context.Context, agent string, shelf Shelf) (map[string]string, error)
	// Set stores a value, which must not be empty.
	Set(ctx context.Context, agent string, shelf Shelf, name, value string) error
	// Delete removes a variable. A missing one is no error.
	Delete(ctx context.Context, agent string, shelf Shelf, name string) error
}
