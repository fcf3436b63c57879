package document

import (
	"encoding/xml"
	"strings"
)

// node is an XML element or, with no name, text. Its methods take nil for an element that is missing.
type node struct {
	name, data string
	attrs      []xml.Attr
	children   []*node
}

func readNode(decoder *xml.Decoder, start xml.StartElement) (*node, error) {
	n := &node{name: start.Name.Local, attrs: start.Attr}
	for {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			child, err := readNode(decoder, token)
			if err != nil {
				return nil, err
			}
			n.children = append(n.children, child)
		case xml.CharData:
			n.children = append(n.children, &node{data: string(token)})
		case xml.EndElement:
			return n, nil
		}
	}
}

// UnmarshalXML lets each decode a node.
func (n *node) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) error {
	read, err := readNode(decoder, start)
	if err == nil {
		*n = *read
	}
	return err
}

func (n *node) attr(name string) string {
	for i := 0; n != nil && i < len(n.attrs); i++ {
		if n.attrs[i].Name.Local == name {
			return n.attrs[i].Value
		}
	}
	return ""
}

// find follows a path of first children.
func (n *node) find(path ...string) *node {
	if n == nil || len(path) == 0 {
		return n
	}
	for _, child := range n.children {
		if child.name == path[0] {
			return child.find(path[1:]...)
		}
	}
	return nil
}

// all lists the outermost elements of a name, at any depth.
func (n *node) all(name string) (found []*node) {
	for i := 0; n != nil && i < len(n.children); i++ {
		if child := n.children[i]; child.name == name {
			found = append(found, child)
		} else {
			found = append(found, child.all(name)...)
		}
	}
	return found
}

func (n *node) allText() string {
	var text strings.Builder
	for _, piece := range n.all("") {
		text.WriteString(piece.data)
	}
	return text.String()
}

// textOf joins the text of the elements of a name.
func (n *node) textOf(name string) string {
	var text strings.Builder
	for _, piece := range n.all(name) {
		text.WriteString(piece.allText())
	}
	return text.String()
}
