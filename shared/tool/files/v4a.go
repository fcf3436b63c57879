package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// parseV4A reads the patch format that has "*** Update File: PATH" and hunks with no line numbers.
func parseV4A(patch string) ([]change, error) {
	var changes []change
	var bodies [][]string
	for line := range strings.SplitSeq(strings.TrimSpace(strings.ReplaceAll(patch, "\r\n", "\n")), "\n") {
		header, name, _ := strings.Cut(line, ":")
		name, last := strings.TrimSpace(name), len(changes)-1
		switch header {
		case "*** Add File", "*** Update File", "*** Delete File":
			changes, bodies = append(changes, change{path: name, creates: header == "*** Add File", removes: header == "*** Delete File"}), append(bodies, nil)
		case "*** Begin Patch", "*** End Patch", "*** End of File":
		default:
			if last < 0 {
				return nil, errors.New(`a patch starts with "*** Begin Patch" and "*** Update File: PATH", or Add or Delete`)
			} else if header == "*** Move to" {
				changes[last].moveTo = name
			} else {
				bodies[last] = append(bodies[last], line)
			}
		}
	}
	if len(changes) == 0 {
		return nil, errors.New("the patch names no file")
	}
	for i, body := range bodies {
		changes[i].edit = func(text string) (string, error) { return applyHunks(text, body) }
	}
	return changes, nil
}

func applyHunks(text string, body []string) (string, error) {
	var lines []string
	if text != "" {
		lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	for at := 0; len(body) > 0; {
		anchor := ""
		if strings.HasPrefix(body[0], "@@") {
			anchor, body = strings.Trim(body[0], " @"), body[1:]
		}
		if skip := slices.IndexFunc(lines[at:], func(line string) bool { return strings.Contains(line, anchor) }); skip > 0 {
			at += skip
		}
		end := slices.IndexFunc(body, func(line string) bool { return strings.HasPrefix(line, "@@") })
		if end < 0 {
			end = len(body)
		}
		var err error
		if end > 0 {
			if lines, at, err = applyHunk(lines, at, body[:end], anchor != ""); err != nil {
				return "", err
			}
		}
		body = body[end:]
	}
	if len(lines) > 0 && (text == "" || strings.HasSuffix(text, "\n")) {
		lines = append(lines, "")
	}
	return strings.Join(lines, "\n"), nil
}

// applyHunk applies a hunk at or after a line, and returns the line that follows it.
func applyHunk(lines []string, from int, hunk []string, anchored bool) ([]string, int, error) {
	var old []string
	for _, line := range hunk {
		if !strings.HasPrefix(line, "+") {
			old = append(old, strings.TrimPrefix(line, "-"))
		}
	}
	start := len(lines)
	switch places := findLines(lines[from:], old); {
	case len(old) == 0 && anchored:
		start = min(from+1, start)
	case len(old) == 0:
	case len(places) == 0:
		return nil, 0, fmt.Errorf("the hunk at %.80q was not found; copy its lines from the file%s", old[0], nearest(lines, old))
	case len(places) > 1 && !anchored && from == 0:
		return nil, 0, fmt.Errorf("the hunk at %.80q fits %d places; read the file, and give more context", old[0], len(places))
	default:
		start = from + places[0]
	}
	var fresh []string
	at := start
	for _, line := range hunk {
		if added, ok := strings.CutPrefix(line, "+"); ok {
			fresh = append(fresh, retypeset([]string{added}, old, lines[start:])...)
			continue
		}
		if !strings.HasPrefix(line, "-") {
			fresh = append(fresh, lines[at])
		}
		at++
	}
	return slices.Replace(lines, start, at, fresh...), start + len(fresh), nil
}
