package skill

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"talaria/shared/base/clip"
)

// MainFile is the file that makes a folder a skill.
const MainFile = "SKILL.md"

const (
	maxName        = 64
	maxDescription = 1024
	maxFrontmatter = 64 << 10
)

// Meta is what the index needs to know of a skill.
type Meta struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Category    string   `json:"category,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Platforms   []string `json:"platforms,omitempty"`
	// Requires hides the skill if any of these tools or toolsets is absent, and FallbackFor if any is present.
	Requires    Needs `json:"requires,omitzero"`
	FallbackFor Needs `json:"fallback_for,omitzero"`
}

// Needs names tools and toolsets.
type Needs struct {
	Tools    []string `json:"tools,omitempty"`
	Toolsets []string `json:"toolsets,omitempty"`
}

// Document is a parsed SKILL.md.
type Document struct {
	Meta
	// Variables are those that its commands expect.
	Variables []string
	Body      string
	// Inferred means that the name or description was not stated, and had to be made up.
	Inferred bool
}

var (
	fence     = regexp.MustCompile(`(?m)^(?:---|\.\.\.)[ \t]*$`)
	plainKey  = regexp.MustCompile(`^([\w-]+)[ \t]*:(.*)$`)
	notInName = regexp.MustCompile(`[^\p{L}\p{N}._-]+`)
)

// Parse reads a SKILL.md as leniently as people write them. The folder's name stands in for a missing one.
func Parse(text, folder string) (Document, error) {
	front, body, err := splitFrontmatter(text)
	if err != nil {
		return Document{}, err
	}
	top := parseFields(front)
	hermes := top.child("metadata").child("hermes")
	either := func(key string) []string { return append(hermes.list(key), top.list(key)...) }
	doc := Document{
		Meta: Meta{
			Name: Slug(top.text("name")), Description: top.text("description"),
			Category: Slug(cmp.Or(hermes.text("category"), top.text("category"))), Tags: either("tags"), Platforms: top.list("platforms"),
			Requires:    Needs{either("requires_tools"), either("requires_toolsets")},
			FallbackFor: Needs{either("fallback_for_tools"), either("fallback_for_toolsets")},
		},
		Body:      strings.TrimSpace(body),
		Variables: append(top.list("required_environment_variables"), top.child("prerequisites").list("env_vars")...),
	}
	doc.Inferred = doc.Name == "" || doc.Description == ""
	doc.Name = cmp.Or(doc.Name, Slug(folder))
	doc.Description = clip.Runes(cmp.Or(doc.Description, firstProse(body)), maxDescription)
	switch {
	case doc.Name == "":
		return doc, errors.New("SKILL.md line 1: the skill has no name; add `name:` between two --- lines")
	case doc.Description == "":
		return doc, errors.New("SKILL.md line 1: the skill has neither a description nor any text")
	}
	return doc, nil
}

func splitFrontmatter(text string) (front, body string, err error) {
	text = strings.TrimLeft(strings.ReplaceAll(text, "\r\n", "\n"), "\uFEFF \t\n")
	first, rest, _ := strings.Cut(text, "\n")
	if strings.HasPrefix(first, "```") && strings.HasPrefix(rest, "---") {
		// The whole file was copied from a chat, fence and all.
		return splitFrontmatter(strings.TrimSuffix(strings.TrimSpace(rest), "```"))
	}
	if comment, after, _ := strings.Cut(text, "-->"); strings.HasPrefix(comment, "<!--") && strings.HasPrefix(strings.TrimSpace(after), "---") {
		// A generator or a licence put its header above the frontmatter.
		return splitFrontmatter(after)
	}
	if strings.TrimSpace(first) != "---" {
		if !strings.HasPrefix(first, "name:") && !strings.HasPrefix(first, "description:") || !fence.MatchString(text) {
			return "", text, nil
		}
		rest = text
	}
	end := fence.FindStringIndex(rest)
	switch {
	case end == nil:
		return "", "", errors.New("SKILL.md line 1: the frontmatter that opens here is never closed by a --- line")
	case end[0] > maxFrontmatter:
		return "", "", fmt.Errorf("SKILL.md line 1: the frontmatter is over %d bytes", maxFrontmatter)
	}
	return strings.ReplaceAll(rest[:end[0]], "\u00a0", " "), rest[end[1]:], nil
}

// fields is a YAML mapping. Aliases are never followed, so a small file cannot grow.
type fields map[string]*yaml.Node

// parseFields reads broken YAML a key at a time, so that one bad line costs nothing else.
func parseFields(front string) fields {
	if all := yamlFields(front); all != nil {
		return all
	}
	var blocks []string
	for line := range strings.Lines(front) {
		if plainKey.MatchString(strings.TrimRight(line, "\n")) || len(blocks) == 0 {
			blocks = append(blocks, "")
		}
		blocks[len(blocks)-1] += line
	}
	all := fields{}
	for _, block := range blocks {
		key, value, _ := strings.Cut(block, ":")
		key = strings.ToLower(strings.TrimSpace(key))
		if all[key] = yamlFields(strings.ReplaceAll(block, "\t", "  "))[key]; all[key] == nil {
			all[key] = &yaml.Node{Kind: yaml.ScalarNode, Value: unquote(strings.TrimSpace(value))}
		}
	}
	return all
}

func unquote(value string) string {
	if len(value) > 1 && value[0] == value[len(value)-1] && strings.ContainsAny(value[:1], `"'`) {
		return value[1 : len(value)-1]
	}
	return value
}

func yamlFields(text string) fields {
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) != nil || len(root.Content) == 0 {
		return nil
	}
	return mapping(root.Content[0])
}

func mapping(node *yaml.Node) fields {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	all := fields{}
	for pair := range slices.Chunk(node.Content, 2) {
		all[strings.ToLower(pair[0].Value)] = pair[1]
	}
	return all
}

func (f fields) child(key string) fields { return mapping(f[key]) }

func (f fields) text(key string) string {
	node := f[key]
	switch {
	case node == nil || node.Tag == "!!null":
		return ""
	case node.Kind == yaml.SequenceNode:
		return strings.Join(f.list(key), ", ")
	default:
		return strings.Join(strings.Fields(node.Value), " ")
	}
}

// list takes a sequence of words or of named items, or one line with commas.
func (f fields) list(key string) []string {
	const maxItems = 32
	node := f[key]
	if node == nil || node.Tag == "!!null" {
		return nil
	}
	items := strings.Split(node.Value, ",")
	for _, item := range node.Content {
		items = append(items, cmp.Or(item.Value, mapping(item).text("name")))
	}
	var kept []string
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" && len(kept) < maxItems {
			kept = append(kept, clip.Runes(item, 100))
		}
	}
	return kept
}

func firstProse(body string) string {
	heading := ""
	for line := range strings.Lines(body) {
		if text := strings.Trim(line, "#>*- \t\n"); strings.HasPrefix(line, "#") {
			heading = cmp.Or(heading, text)
		} else if text != "" {
			return text
		}
	}
	return heading
}

// Slug makes a name that is safe as a folder, a key and a slash command.
func Slug(name string) string {
	slug := []rune(strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "._-"))
	return string(slug[:min(len(slug), maxName)])
}
