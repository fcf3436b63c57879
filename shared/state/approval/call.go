package approval

import (
	"slices"
	"strings"
)

// call is one program that a script would start, with its words as the shell would pass them.
type call struct {
	name string
	args []string
	// dir is where an earlier cd led, if any did.
	dir string
	// piped means that it reads another command's output.
	piped bool
	// input is its here-document or here-string.
	input string
	// script is the file that it runs, if it names one.
	script string
	// writes and reads are the targets of its redirections.
	writes, reads []string
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// is reports whether the program is one of a list.
func (c call) is(names string) bool { return among(c.name, names) }

// has reports whether any argument is one of a list.
func (c call) has(words string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool { return among(arg, words) })
}

// flag reports whether any of some short options is given, or a long one, however it is shortened.
func (c call) flag(letters string, long ...string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") {
			return len(name) > 2 && slices.ContainsFunc(long, func(full string) bool { return strings.HasPrefix(full, name) })
		}
		return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, letters)
	})
}

// inline is the code that follows an option such as -c.
func (c call) inline(letters string) string {
	for i, arg := range c.args {
		if (call{args: []string{arg}}).flag(letters, "--command", "--eval") {
			if rest := skipOptions(c.args[i+1:], ""); len(rest) > 0 {
				return rest[0]
			}
			break
		}
	}
	return ""
}

func (c call) operands() []string {
	return slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return len(arg) > 1 && arg[0] == '-' || arg == "-" })
}

func (c call) String() string { return strings.TrimSpace(c.name + " " + strings.Join(c.args, " ")) }
