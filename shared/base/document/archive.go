package document

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// walk calls visit with each token of a part, until it returns false.
func walk(archive *zip.Reader, part string, visit func(*xml.Decoder, xml.Token) (bool, error)) error {
	file, err := archive.Open(part)
	if err != nil {
		return fmt.Errorf("the document is damaged: %w", err)
	}
	defer file.Close()
	decoder := xml.NewDecoder(io.LimitReader(file, maxPart))
	for more := true; more && err == nil; {
		var token xml.Token
		if token, err = decoder.Token(); err == nil {
			more, err = visit(decoder, token)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is damaged or over %d MB: %w", part, maxPart>>20, err)
	}
	return nil
}

// each decodes every element of a name in a part.
func each[T any](archive *zip.Reader, part, name string, visit func(T) bool) error {
	return walk(archive, part, func(decoder *xml.Decoder, token xml.Token) (bool, error) {
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != name {
			return true, nil
		}
		var element T
		err := decoder.DecodeElement(&element, &start)
		return err == nil && visit(element), err
	})
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
	Mode   string `xml:"TargetMode,attr"`
}

// relationships lists what a part refers to, with targets as names in the archive or addresses outside it.
func relationships(archive *zip.Reader, part string) (found []relationship, err error) {
	dir := path.Dir(part)
	err = each(archive, path.Join(dir, "_rels", path.Base(part)+".rels"), "Relationship", func(r relationship) bool {
		if absolute, ok := strings.CutPrefix(r.Target, "/"); ok {
			r.Target = absolute
		} else if r.Mode != "External" {
			r.Target = path.Join(dir, r.Target)
		}
		found = append(found, r)
		return true
	})
	return found, err
}

// targets has a part's relationships by id. A part need have none.
func targets(archive *zip.Reader, part string) map[string]string {
	related, _ := relationships(archive, part)
	byID := map[string]string{}
	for _, r := range related {
		byID[r.ID] = r.Target
	}
	return byID
}

type section struct{ name, part string }

// sections lists sheets or slides in the order in which they are shown.
func sections(archive *zip.Reader, index, element string) ([]section, error) {
	parts := targets(archive, index)
	const maxSections = 1000
	var found []section
	err := each(archive, index, element, func(e struct {
		Name  string     `xml:"name,attr"`
		Other []xml.Attr `xml:",any,attr"`
	},
	) bool {
		for _, attr := range e.Other {
			if part := parts[attr.Value]; attr.Name.Local == "id" && attr.Name.Space != "" && part != "" {
				found = append(found, section{e.Name, part})
				delete(parts, attr.Value)
			}
		}
		return len(found) < maxSections
	})
	return found, err
}
