package schedule

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// maxListDepth is how many lists a path reaches into. Each costs another reading of what it holds.
const maxListDepth = 8

// JSON is a value from outside, of whatever shape. Numbers keep their digits.
type JSON json.RawMessage

// At returns the values at a dotted path. A number picks from a list; any other step applies to each of its items.
func (j JSON) At(path string) []JSON { return j.at(path, maxListDepth) }

func (j JSON) at(path string, lists int) (values []JSON) {
	if lists < 0 {
		return nil
	}
	step, rest, _ := strings.Cut(path, ".")
	if items, ok := j.items(); ok {
		if i, err := strconv.Atoi(step); err == nil {
			if i < 0 || i >= len(items) {
				return nil
			}
			return items[i].at(rest, lists-1)
		}
		for _, item := range items {
			values = append(values, item.at(path, lists-1)...)
		}
		return values
	}
	if path == "" {
		return []JSON{j}
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(j, &fields) != nil || fields[step] == nil {
		return nil
	}
	return JSON(fields[step]).at(rest, lists)
}

func (j JSON) items() (items []JSON, ok bool) {
	var raw []json.RawMessage
	if json.Unmarshal(j, &raw) != nil || raw == nil {
		return nil, false
	}
	for _, item := range raw {
		items = append(items, JSON(item))
	}
	return items, true
}

// String is a string's own text, and any other value on one line.
func (j JSON) String() string {
	var text string
	if bytes.HasPrefix(j, []byte(`"`)) && json.Unmarshal(j, &text) == nil {
		return text
	}
	var line bytes.Buffer
	if json.Compact(&line, j) != nil {
		return string(j)
	}
	return line.String()
}

// indented is the value with a field on each line.
func (j JSON) indented() string {
	var text bytes.Buffer
	if json.Indent(&text, j, "", "") != nil {
		return string(j)
	}
	return strings.ReplaceAll(text.String(), ",\n", "\n")
}
