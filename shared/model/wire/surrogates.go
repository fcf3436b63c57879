package wire

import (
	"bytes"
	"regexp"
	"slices"
)

const (
	escapeLength = len(`\ud83d`)
	// maxHalves bounds what a stream can make a Mender keep.
	maxHalves = 256
)

var (
	stringField = regexp.MustCompile(`"(\w+)"\s*:\s*"((?:[^"\\]|\\.)*)"`)
	indexField  = regexp.MustCompile(`[iI]ndex"\s*:\s*\d+`)
	lowStart    = regexp.MustCompile(`^(?i:\\ud[c-f])`)
	highEnd     = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*(?i:\\ud[89ab][0-9a-f]{2})$`)
)

// Mender rejoins the characters, such as emoji, that a server which counts in UTF-16 cuts between two events.
// It works on the JSON, because decoding turns each half into U+FFFD. A Mender serves one stream.
type Mender struct{ halves []half }

// half is the escape of a high surrogate, with the field that it ended and the indexes in its event.
type half struct{ field, indexes, escape string }

// Mend moves a first half from the end of a string to the later string that starts with the second.
func (m *Mender) Mend(event []byte) []byte {
	if !bytes.Contains(event, []byte(`\ud`)) && !bytes.Contains(event, []byte(`\uD`)) {
		return event
	}
	indexes := string(bytes.Join(indexField.FindAll(event, maxHalves), nil))
	var mended []byte
	var held []half
	copied := 0
	for _, at := range stringField.FindAllSubmatchIndex(event, -1) {
		field, start, end := string(event[at[2]:at[3]]), at[4], at[5]
		if lowStart.Match(event[start:end]) {
			mended, copied = append(append(mended, event[copied:start]...), m.take(field, indexes)...), start
		}
		if cut := end - escapeLength; len(held) < maxHalves && highEnd.Match(event[start:end]) {
			held = append(held, half{field, indexes, string(event[cut:end])})
			mended, copied = append(mended, event[copied:cut]...), end
		}
	}
	// A half whose place has gone on without its partner never had one.
	m.halves = slices.DeleteFunc(m.halves, func(old half) bool {
		return slices.ContainsFunc(held, func(h half) bool { return h.field == old.field && h.indexes == old.indexes })
	})
	m.halves = append(m.halves, held...)
	m.halves = m.halves[max(0, len(m.halves)-maxHalves):]
	return append(mended, event[copied:]...)
}

// take prefers the same indexes, since calls may be interleaved, but does not insist, since servers omit them.
func (m *Mender) take(field, indexes string) (escape string) {
	i := slices.IndexFunc(m.halves, func(h half) bool { return h.field == field && h.indexes == indexes })
	if i < 0 {
		i = slices.IndexFunc(m.halves, func(h half) bool { return h.field == field })
	}
	if i >= 0 {
		escape = m.halves[i].escape
		m.halves = slices.Delete(m.halves, i, i+1)
	}
	return escape
}
