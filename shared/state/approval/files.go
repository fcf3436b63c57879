package approval

import (
	"path"
	"slices"
	"strings"
)

const maxDirBytes = 256

// followFiles keeps track of the folder, and reads a file that a script both writes and runs as part of that script.
func (s *script) followFiles(c call, depth int) {
	operands := c.operands()
	switch {
	case c.is("cd pushd"):
		if s.dir = c.resolve(append(operands, "~")[0]); len(s.dir) > maxDirBytes {
			s.dir = unknown
		}
	case c.is("echo printf cat"):
		for _, target := range c.writes {
			text := c.input
			if !c.is("cat") {
				text = strings.ReplaceAll(strings.Join(operands, " "), `\n`, "\n")
			}
			if text = s.written[c.resolve(target)] + "\n" + text; s.spend(len(text)) {
				s.written[c.resolve(target)] = text
			}
		}
	case c.is("curl wget"):
		for _, target := range c.downloads() {
			s.written[c.resolve(target)] = unknown
		}
	}
	text, known := s.written[c.resolve(c.script)]
	switch first, _, _ := strings.Cut(strings.TrimSpace(text), "\n"); {
	case c.script == "" || !known:
	case text == unknown:
		s.calls = append(s.calls, call{name: "sh", piped: true})
	case c.interprets():
		s.calls = append(s.calls, call{name: c.name, input: text})
	case !strings.HasPrefix(first, "#!") || strings.Contains(first, "sh"):
		s.add(text, depth+1)
	}
}

func scriptOf(c call, words []string) string {
	switch operands := c.operands(); {
	case c.is(shells+" source .") && c.inline("c") == "" && len(operands) > 0:
		return operands[0]
	case c.interprets() && len(operands) > 0 && !(call{args: c.args[:slices.Index(c.args, operands[0])]}).flag("cemr"):
		return operands[0]
	case len(words) > 0 && strings.Contains(words[0], "/"):
		return words[0]
	default:
		return ""
	}
}

// downloads lists the names under which curl or wget may save what it fetches.
func (c call) downloads() []string {
	names := slices.Clone(c.writes)
	for i, arg := range c.args {
		if i > 0 && (call{args: c.args[i-1 : i]}).flag("oO", "--output-document") || address.MatchString(arg) {
			names = append(names, arg, path.Base(arg))
		}
	}
	return names
}

// resolve gives a path as seen from where the script began.
func (c call) resolve(name string) string {
	if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") {
		return path.Clean(name)
	}
	return path.Join(c.dir, name)
}

// paths gives words both as they are and resolved, since a cd may have failed or ended with its subshell.
func (c call) paths(words []string) []string {
	paths := slices.Clone(words)
	for _, word := range words {
		// Redirections to descriptors and options are no files.
		if c.dir != "" && !strings.HasPrefix(word, "-") && !among(word, "1 2") {
			paths = append(paths, c.resolve(word))
		}
	}
	return paths
}
