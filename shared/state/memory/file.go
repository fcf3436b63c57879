package memory

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Target names one of a scope's two files.
type Target string

// The targets.
const (
	// Notes is MEMORY.md: what the agent has learned of its world.
	Notes Target = "memory"
	// User is USER.md: who it works for.
	User Target = "user"
)

// ParseTarget takes a target's name or its file's.
func ParseTarget(name string) (Target, error) {
	target := Target(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), ".md"))
	if target != Notes && target != User {
		return "", fmt.Errorf("the target must be memory or user, not %.40q", name)
	}
	return target, nil
}

// FileName is what Hermes calls the target's file.
func (t Target) FileName() string { return strings.ToUpper(string(t)) + ".md" }

const delimiter = "\n§\n"

// Parse reads a memory file: entries with a line holding only § between them.
func Parse(text string) []string {
	var entries, lines []string
	flush := func() {
		if entry := strings.TrimSpace(strings.Join(lines, "\n")); entry != "" && !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
		lines = nil
	}
	for line := range strings.SplitSeq(tidy(text), "\n") {
		if strings.TrimSpace(line) == "§" {
			flush()
		} else {
			lines = append(lines, line)
		}
	}
	flush()
	return entries
}

func tidy(text string) string {
	text = strings.TrimPrefix(strings.ToValidUTF8(text, "\uFFFD"), "\uFEFF")
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
}

// Format undoes Parse.
func Format(entries []string) string { return strings.Join(entries, delimiter) }

// Size is the length of the file in characters, which is what the limits count.
func Size(entries []string) int { return utf8.RuneCountInString(Format(entries)) }

// File is one target's entries and its limit.
type File struct {
	Target  Target   `json:"target"`
	Entries []string `json:"entries"`
	Used    int      `json:"used"`
	Limit   int      `json:"limit"`
}

// Usage is, for example, "45% (990/2200 characters)".
func (f File) Usage() string {
	return fmt.Sprintf("%d%% (%d/%d characters)", 100*f.Used/max(f.Limit, 1), f.Used, f.Limit)
}

// Block is the file as a system prompt shows it. An empty file shows nothing.
func (f File) Block() string {
	if len(f.Entries) == 0 {
		return ""
	}
	title := "MEMORY"
	if f.Target == User {
		title = "USER PROFILE"
	}
	rule := strings.Repeat("═", 46)
	return fmt.Sprintf("%s\n%s, %s\n%s\n%s", rule, title, f.Usage(), rule, Format(f.Entries))
}
