package conversation

import (
	"container/list"
	"slices"
	"sync"
)

// ContextCache keeps the contexts that were used last, of all a process's agents.
// A journal only grows, so one can be short but never wrong.
type ContextCache struct {
	// MaxBytes bounds the memory that they take together. A context that is larger is not kept.
	MaxBytes int

	mu     sync.Mutex
	bytes  int
	byUse  list.List // of cachedContext, the latest first
	byName map[sessionName]*list.Element
}

type sessionName struct{ agent, session string }

type cachedContext struct {
	Context
	name   sessionName
	length int64
	bytes  int
}

func (c *ContextCache) get(agent string, session Session) (known Context, from int64) {
	if c == nil {
		return Context{}, session.Epoch
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if element := c.byName[sessionName{agent, session.ID}]; element != nil {
		if kept := element.Value.(cachedContext); session.Epoch < kept.length && kept.length <= session.Length {
			return kept.Context, kept.length
		}
	}
	return Context{}, session.Epoch
}

func (c *ContextCache) put(agent string, session Session, known Context) {
	if c == nil {
		return
	}
	// Clipped, so that two users of one entry never append into the same array.
	known.Entries = slices.Clip(known.Entries)
	kept := cachedContext{known, sessionName{agent, session.ID}, session.Length, known.bytes()}
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.byName[kept.name]; old != nil {
		c.remove(old)
	}
	if kept.bytes > c.MaxBytes {
		return
	}
	if c.byName == nil {
		c.byName = map[sessionName]*list.Element{}
	}
	c.byName[kept.name] = c.byUse.PushFront(kept)
	for c.bytes += kept.bytes; c.bytes > c.MaxBytes; {
		c.remove(c.byUse.Back())
	}
}

func (c *ContextCache) remove(element *list.Element) {
	kept := c.byUse.Remove(element).(cachedContext)
	delete(c.byName, kept.name)
	c.bytes -= kept.bytes
}

// bytes estimates the memory that a context holds on to.
func (c *Context) bytes() int {
	// This covers a record's own fields, and its ids and names.
	const overhead = 600
	total := overhead
	for _, part := range c.System {
		total += len(part)
	}
	for _, spec := range c.Tools {
		total += len(spec.Name) + len(spec.Description) + len(spec.Schema)
	}
	for _, entry := range c.Entries {
		message := entry.Message
		total += overhead + len(entry.Preface) + len(message.Text)
		if message.Replay != nil {
			total += len(message.Replay.Data)
		}
		for _, image := range message.Images {
			total += len(image.Data)
		}
		for _, call := range message.Calls {
			total += overhead/4 + len(call.Arguments)
		}
	}
	return total
}
