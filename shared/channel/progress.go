package channel

import "time"

// Progress shows a running turn. Its methods may be called from any goroutine, and only Close waits.
type Progress interface {
	// Text replaces the answer so far.
	Text(soFar string)
	// Tool adds a line about a tool that is starting.
	Tool(line string)
	// Shown is when the chat first saw any of it, or zero.
	Shown() time.Time
	// Close stops all activity and returns the id of the preview message, if there is one.
	Close() string
}
