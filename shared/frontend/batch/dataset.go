package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"talaria/shared/state/conversation"
)

// MaxDatasetBytes is the size of the largest file of prompts.
const MaxDatasetBytes = 256 << 20

// Prompt is one line of a dataset.
type Prompt struct {
	Index int
	Text  string
	// ID comes from the text and how often it has occurred, so it survives a reordering of the file.
	ID string
}

// ParseDataset reads JSON Lines. One bad line fails the whole, before anything is spent.
func ParseDataset(text string) (prompts []Prompt, err error) {
	seen, number := map[string]int{}, 0
	for line := range strings.Lines(text) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		}
		var entry struct{ Prompt string }
		switch err := json.Unmarshal([]byte(strings.TrimPrefix(line, "\uFEFF")), &entry); {
		case err != nil || strings.TrimSpace(entry.Prompt) == "":
			return nil, fmt.Errorf(`line %d is not a JSON object with a prompt, such as {"prompt": "Hello"}`, number)
		case len(entry.Prompt) > conversation.MaxInputBytes:
			return nil, fmt.Errorf("line %d: %w", number, conversation.ErrTooLong)
		}
		digest := conversation.Digest(entry.Prompt)
		prompts = append(prompts, Prompt{len(prompts), entry.Prompt, fmt.Sprint(digest, "-", seen[digest])})
		seen[digest]++
	}
	if len(prompts) == 0 {
		return nil, errors.New("it holds no prompts")
	}
	return prompts, nil
}

// Distribution gives each toolset its chance of being offered for a prompt.
type Distribution map[string]float64

// distributions are those that have a name.
func distributions() map[string]string {
	return map[string]string{
		"default":       "web,vision,image_gen,terminal,file,browser",
		"balanced":      "web=0.5,vision=0.5,image_gen=0.5,terminal=0.5,file=0.5,browser=0.5",
		"research":      "web=0.9,browser=0.6,vision=0.4,terminal=0.1",
		"development":   "terminal=0.9,file=0.9,code_execution=0.5,web=0.3",
		"terminal_only": "terminal,file",
		"terminal_web":  "terminal,file,web",
		"browser_only":  "browser",
		"minimal":       "web",
	}
}

// ParseDistribution takes a name, or a list such as "web=0.5,terminal", where no number means always.
func ParseDistribution(text string, isToolset func(string) bool) (Distribution, error) {
	if named, ok := distributions()[strings.ToLower(strings.TrimSpace(text))]; ok {
		text = named
	}
	d := Distribution{}
	for part := range strings.SplitSeq(text, ",") {
		name, number, stated := strings.Cut(part, "=")
		if name = strings.TrimSpace(name); !isToolset(name) {
			return nil, fmt.Errorf("%q is no toolset; give a list such as web=0.5,terminal, or one of %s", name, strings.Join(slices.Sorted(maps.Keys(distributions())), ", "))
		}
		chance, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if !stated {
			chance, err = 1, nil
		}
		if d[name] = chance; err != nil || !(chance >= 0 && chance <= 1) {
			return nil, fmt.Errorf("the chance of %s must be from 0 to 1", name)
		}
	}
	return d, nil
}

// Sample gives the same toolsets for the same seed and prompt. If chance picks none, it takes the likeliest.
func (d Distribution) Sample(seed uint64, prompt Prompt) (toolsets []string) {
	hash := fnv.New64a()
	hash.Write([]byte(prompt.ID))
	random, likeliest := rand.New(rand.NewPCG(seed, hash.Sum64())), ""
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if random.Float64() < d[name] {
			toolsets = append(toolsets, name)
		}
		if likeliest == "" || d[name] > d[likeliest] {
			likeliest = name
		}
	}
	if len(toolsets) == 0 {
		return []string{likeliest}
	}
	return toolsets
}
