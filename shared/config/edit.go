package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// SetKey returns a config.yaml with one dotted key set and every other line as
// it was. It refuses a result that would not load.
func (c Catalog) SetKey(text, key, value string, env Env) (string, error) {
	path, t, err := c.resolveKey(key)
	if err != nil {
		return "", err
	}
	root, err := parseYAML(text)
	if err != nil {
		return "", err
	}
	if root.Kind != yaml.MappingNode {
		return "", errors.New("config.yaml must hold `key: value` lines")
	}
	if text, err = rewrite(splitLines(text), root, path, valueNode(value, t)); err != nil {
		return "", err
	}
	if _, _, err := c.parseSettings(text, env); err != nil {
		return "", fmt.Errorf("%s is unchanged: %w", key, err)
	}
	return text, nil
}

func valueNode(value string, t reflect.Type) *yaml.Node {
	switch t.Kind() {
	case reflect.String:
		return textNode(value)
	case reflect.Slice:
		return &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: listItems(value, 0)}
	}
	if node, err := decodeDocument(value); err == nil && value != "" {
		return node
	}
	return textNode(value)
}

// rewrite renders only the pair that changes, because the encoder would drop blank lines and re-indent the rest.
func rewrite(lines []string, mapping *yaml.Node, path []string, value *yaml.Node) (string, error) {
	if mapping.Style == yaml.FlowStyle {
		rendered, err := render(graft(mapping, path, value), 0)
		return joinLines(rendered), err
	}
	key, old := pairOf(mapping, path[0])
	if key != nil && len(path) > 1 && old.Kind == yaml.MappingNode && old.Style != yaml.FlowStyle {
		return rewrite(lines, old, path[1:], value)
	}
	pair := &yaml.Node{Kind: yaml.MappingNode}
	first, end, indent := len(lines), len(lines), 0
	if key != nil {
		first, end, indent = key.Line-1, pairEnd(lines, key), key.Column-1
		old.HeadComment, old.FootComment = "", ""
		old.LineComment = cmp.Or(old.LineComment, key.LineComment)
		pair.Content = []*yaml.Node{textNode(key.Value), old}
	} else if len(mapping.Content) > 0 {
		last := mapping.Content[len(mapping.Content)-2]
		end, indent = pairEnd(lines, last), last.Column-1
		first = end
	}
	rendered, err := render(graft(pair, path, value), indent)
	return joinLines(slices.Replace(lines, first, end, rendered...)), err
}

// graft returns node with value at path, making sections on the way.
func graft(node *yaml.Node, path []string, value *yaml.Node) *yaml.Node {
	switch {
	case len(path) == 0, node.Kind == yaml.ScalarNode && slices.Equal(path, []string{"default"}):
		value.LineComment, value.Anchor = node.LineComment, node.Anchor
		return value
	case node.Kind == yaml.AliasNode:
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "<<"}, node}}
	case node.Kind == yaml.ScalarNode && node.Tag != "!!null" && node.Value != "":
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{textNode("default"), node}}
	case node.Kind != yaml.MappingNode:
		node = &yaml.Node{Kind: yaml.MappingNode, HeadComment: node.LineComment}
	}
	if _, old := pairOf(node, path[0]); old != nil {
		*old = *graft(new(*old), path[1:], value)
	} else {
		node.Content = append(node.Content, textNode(path[0]), graft(&yaml.Node{}, path[1:], value))
	}
	return node
}

// pairEnd is the index of the line after the last that belongs to a key's value.
func pairEnd(lines []string, key *yaml.Node) int {
	end := key.Line
	for i := end; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " \t")
		if content == "" || content[0] == '#' {
			continue
		}
		column := len(lines[i]) - len(content) + 1
		continues := content == "-" || strings.HasPrefix(content, "- ") || content[0] == ']' || content[0] == '}'
		if column < key.Column || column == key.Column && !continues {
			break
		}
		end = i + 1
	}
	return end
}

func render(node *yaml.Node, indent int) ([]string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return nil, err
	}
	lines := splitLines(out.String())
	for i := range lines {
		lines[i] = strings.Repeat(" ", indent) + lines[i]
	}
	return lines, nil
}
