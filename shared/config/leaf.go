package config

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// leaf is one value of a config.yaml as it was written: a scalar or a whole list.
type leaf struct {
	path []string
	// key tells leaves apart, which String does not, since a model's name may hold dots.
	key  string
	node *yaml.Node
}

func leafKey(path ...string) string { return strings.Join(path, "\n") }

func (l leaf) String() string { return strings.Join(l.path, ".") }

// text is the same for values that differ only in quoting, layout and comments.
func (l leaf) text() string { return nodeText(l.node) }

func nodeText(node *yaml.Node) string {
	if node.Kind == yaml.ScalarNode {
		return strconv.Quote(node.Value)
	}
	var parts []string
	for _, child := range node.Content {
		parts = append(parts, nodeText(child))
	}
	return "[" + strings.Join(parts, " ") + "]"
}

// references names the variables in its placeholders, and in keys such as key_env.
func (l leaf) references() (names []string) {
	for key, scalar := range leaves(l.String(), l.node) {
		if strings.HasSuffix(key, "_env") {
			names = append(names, scalar.Value)
		}
		for _, reference := range placeholder.FindAllStringSubmatch(scalar.Value, -1) {
			names = append(names, reference[1])
		}
	}
	return names
}

type leafList []leaf

func (all leafList) index(key string) int {
	return slices.IndexFunc(all, func(l leaf) bool { return l.key == key })
}

// text is empty for a key that is not set.
func (all leafList) text(key string) string {
	if at := all.index(key); at >= 0 {
		return all[at].text()
	}
	return ""
}

func (all leafList) references(key string) []string {
	if at := all.index(key); at >= 0 {
		return all[at].references()
	}
	return nil
}

func (all leafList) with(l leaf) leafList {
	if at := all.index(l.key); at >= 0 {
		all[at] = l
		return all
	}
	return append(all, l)
}

func leavesOf(configYAML string) (leafList, error) {
	root, err := parseYAML(configYAML)
	if err != nil {
		return nil, err
	}
	return leafList{}.gather(nil, withoutAliases(root)), nil
}

func (all leafList) gather(path []string, node *yaml.Node) leafList {
	switch {
	case node.Kind == yaml.MappingNode:
		if _, merged := pairOf(node, "<<"); merged != nil {
			sources := []*yaml.Node{merged}
			if merged.Kind == yaml.SequenceNode {
				sources = merged.Content
			}
			for _, source := range slices.Backward(sources) {
				all = all.gather(path, source)
			}
		}
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value != "<<" {
				all = all.gather(append(slices.Clone(path), pair[0].Value), pair[1])
			}
		}
		return all
	case node.Tag == "!!null" || len(path) == 0:
		return all
	case slices.Equal(path, []string{"model"}):
		path = []string{"model", "default"}
	}
	return all.with(leaf{path, leafKey(path...), node})
}

// withoutAliases copies a tree, whose size parseYAML has bounded.
func withoutAliases(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	plain := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	for _, child := range node.Content {
		plain.Content = append(plain.Content, withoutAliases(child))
	}
	return plain
}

// yaml writes the leaves as a config.yaml.
func (all leafList) yaml() (string, error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	for _, l := range all {
		root = graft(root, l.path, l.node)
	}
	lines, err := render(root, 0)
	return joinLines(lines), err
}
