package document

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// formula writes an Office equation on one line, as one would type it.
func formula(n *node) string {
	if n == nil {
		return ""
	}
	part := func(name string) string { return formula(n.find(name)) }
	// A setting that is there but empty differs from one that is missing.
	setting := func(name, otherwise string) string {
		if found := n.find(n.name+"Pr", name); found != nil {
			return found.attr("val")
		}
		return otherwise
	}
	limits := scripted("_", part("sub")) + scripted("^", part("sup"))
	switch n.name {
	case "t":
		return strings.ReplaceAll(n.allText(), "\u2061", " ") // It stands unseen after a function's name.
	case "f":
		if setting("type", "") == "noBar" {
			return part("num") + " over " + part("den")
		}
		return "(" + grouped(part("num")) + "/" + grouped(part("den")) + ")"
	case "sSup", "sSub", "sSubSup":
		return grouped(part("e")) + limits
	case "sPre":
		return limits + " " + part("e")
	case "rad":
		return cmp.Or(strings.Replace(scripted("_", part("deg")), "_", "root_", 1), "sqrt") + "(" + part("e") + ")"
	case "nary":
		return setting("chr", "∫") + limits + " " + part("e")
	case "d":
		return setting("begChr", "(") + joinParts(n, "e", setting("sepChr", "|")) + setting("endChr", ")")
	case "func":
		return part("fName") + " " + grouped(part("e"))
	case "limLow":
		return part("e") + scripted("_", part("lim"))
	case "limUpp":
		return part("e") + scripted("^", part("lim"))
	case "acc":
		return grouped(part("e")) + setting("chr", "\u0302")
	case "bar":
		return "bar(" + part("e") + ")"
	case "m":
		return "[" + joinParts(n, "mr", "; ") + "]"
	case "mr":
		return joinParts(n, "e", ", ")
	case "eqArr":
		return joinParts(n, "e", "; ")
	}
	return sequence(n.children)
}

// sequence keeps a power or an index from running into what follows.
func sequence(parts []*node) string {
	var text strings.Builder
	afterScript := false
	for _, part := range parts {
		piece := formula(part)
		if piece == "" {
			continue
		}
		if first, _ := utf8.DecodeRuneInString(piece); afterScript && unicode.In(first, unicode.L, unicode.N) {
			text.WriteByte(' ')
		}
		text.WriteString(piece)
		afterScript = strings.HasPrefix(part.name, "sSu")
	}
	return text.String()
}

func joinParts(n *node, name, separator string) string {
	var parts []string
	for _, child := range n.all(name) {
		parts = append(parts, formula(child))
	}
	return strings.Join(parts, separator)
}

var atom = regexp.MustCompile(`^(?:[-−]?[\d.,]+|\pL+|.|\([^()]*\))?$`)

// grouped puts brackets round what would be misread without them.
func grouped(text string) string {
	if atom.MatchString(text) {
		return text
	}
	return "(" + text + ")"
}
