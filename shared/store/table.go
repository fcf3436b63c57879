package store

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Limits of the table, the same in every implementation.
const (
	MaxItemBytes      = 350_000
	MaxCommitWrites   = 100
	MaxCommitBytes    = 3_500_000
	MaxPartitionBytes = 2048
	MaxSortBytes      = 1024
)

// Table is a sorted key-value store with conditional transactions.
//
// Reads are strongly consistent, but a Query is no snapshot. An expired item
// reads as missing, yet may still count as present in a condition for days.
type Table interface {
	// Get returns the item, or ErrNotFound.
	Get(ctx context.Context, key Key) (Item, error)
	// Query returns all matching items, however many pages that takes.
	Query(ctx context.Context, query Query) ([]Item, error)
	// Commit applies all writes or none. A failed condition is a *ConflictError and a
	// broken limit is ErrInvalid. After any other error the outcome is unknown. So is it
	// after a conflict: a retried request may have collided with its own first try.
	Commit(ctx context.Context, writes ...Write) error
	// Add changes a counter atomically and returns its new value, or ErrCeiling.
	// It counts at most once: after another error, it may or may not have happened.
	Add(ctx context.Context, add Addition) (int64, error)
	// Due lists the items whose due time is not after now. The list may lag behind writes.
	Due(ctx context.Context, now time.Time) ([]Key, error)
	// Scan visits, in no order, each item whose partition starts with prefix.
	// It is for export and deletion only: it may read the whole table, or miss a partition that is a moment old.
	Scan(ctx context.Context, prefix string, visit func(Item) error) error
}

// Key names an item.
type Key struct {
	Partition string `json:"partition"`
	Sort      string `json:"sort"`
}

// Partition builds a partition name: the agent, the kind of record, then any ids.
func Partition(agent, kind string, ids ...string) string {
	return strings.Join(append([]string{agent, kind}, ids...), "/")
}

// Split undoes Partition, leaving the ids joined.
func (k Key) Split() (agent, kind, id string) {
	agent, rest, _ := strings.Cut(k.Partition, "/")
	kind, id, _ = strings.Cut(rest, "/")
	return agent, kind, id
}

// Item is one row. Times come back in UTC: Due to the millisecond, Expires to the second.
type Item struct {
	Key
	// Version is chosen by the writer and compared by IfVersion.
	Version int64
	Data    []byte
	// Count is the value that Add changes.
	Count int64
	// Due, unless zero, puts the item in the due index.
	Due time.Time
	// Expires, unless zero, is when the item vanishes.
	Expires time.Time
}

// Expired reports whether reads must hide the item.
func (i Item) Expired(now time.Time) bool {
	return !i.Expires.IsZero() && i.Expires.Unix() <= now.Unix()
}

// Query selects items of one partition in byte order of their sort keys.
type Query struct {
	Partition string
	// Prefix cannot be combined with From or To.
	Prefix string
	// From and To are inclusive; an empty one is open.
	From, To   string
	Descending bool
	// Limit of zero means all.
	Limit int
}

// Addition changes Item.Count by Delta; a missing item counts from zero.
type Addition struct {
	Key   Key
	Delta int64
	// Ceiling, if Bounded, is the largest result allowed.
	Ceiling int64
	Bounded bool
	Expires time.Time
}

// Op is what a Write does.
type Op int

// The operations.
const (
	OpPut Op = iota
	OpDelete
	OpCheck
)

// Condition is what a Write demands of the stored item.
type Condition int

// The conditions.
const (
	Always Condition = iota
	Absent
	Present
	AtVersion
)

// Write is one part of a commit. No key may appear twice in a commit.
type Write struct {
	Op   Op
	Item Item
	If   Condition
	// Version is what AtVersion compares with.
	Version int64
}

// Put replaces a whole item.
func Put(item Item) Write { return Write{Op: OpPut, Item: item} }

// Delete removes an item.
func Delete(key Key) Write { return Write{Op: OpDelete, Item: Item{Key: key}} }

// Check only tests a condition.
func Check(key Key) Write { return Write{Op: OpCheck, Item: Item{Key: key}} }

// Replace writes item as the successor of the version that was read; zero means that none was found.
func Replace(item Item, read int64) Write {
	item.Version = read + 1
	if read == 0 {
		return Put(item).IfAbsent()
	}
	return Put(item).IfVersion(read)
}

// IfAbsent demands that there is no such item.
func (w Write) IfAbsent() Write { w.If = Absent; return w }

// IfPresent demands that the item exists.
func (w Write) IfPresent() Write { w.If = Present; return w }

// IfVersion demands that the item exists with this version.
func (w Write) IfVersion(version int64) Write { w.If, w.Version = AtVersion, version; return w }

// Holds evaluates the condition against the stored item's presence and version.
func (w Write) Holds(present bool, version int64) bool {
	switch w.If {
	case Absent:
		return !present
	case Present:
		return present
	case AtVersion:
		return present && version == w.Version
	default:
		return true
	}
}

// ConflictError names the first write whose condition failed. It matches ErrConflict.
type ConflictError struct{ Key Key }

func (e *ConflictError) Error() string {
	return fmt.Sprintf("condition failed on %s %s", e.Key.Partition, e.Key.Sort)
}

func (e *ConflictError) Unwrap() error { return ErrConflict }
