package files

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Models quote a file in ASCII and with spacing of their own. This file finds what
// they meant, and keeps the file's own characters wherever they asked for no change.

var typography = strings.NewReplacer(
	"‘", "'", "’", "'", "‚", "'", "“", `"`, "”", `"`, "„", `"`, "«", `"`, "»", `"`,
	"‐", "-", "‑", "-", "–", "-", "—", "-", "−", "-", "…", "...", "\u00a0", " ", "\u202f", " ", "\u2009", " ",
)

var anyTypography = strings.NewReplacer(
	"'", "['‘’‚]", `"`, `["“”„«»]`, "--", "(?:--|[–—])", "-", "[-‐‑–—−]", `\.\.\.`, `(?:\.\.\.|…)`, " ", "[ \u00a0\u202f\u2009]",
)

// findTypeset returns the spans that are the quoted text but for typography.
func findTypeset(text, quoted string) [][]int {
	pattern, err := regexp.Compile(anyTypography.Replace(regexp.QuoteMeta(typography.Replace(quoted))))
	if err != nil {
		return nil // It is too long, and only whole lines can match.
	}
	return pattern.FindAllStringIndex(text, -1)
}

func loosened(lines []string) []string {
	loose := make([]string, len(lines))
	for i, line := range lines {
		loose[i] = strings.Join(strings.Fields(typography.Replace(line)), " ")
	}
	return loose
}

// findLines returns where the wanted lines start, with no two overlapping.
func findLines(lines, wanted []string) (places []int) {
	lines, wanted = loosened(lines), loosened(wanted)
	for at := 0; at+len(wanted) <= len(lines) && len(wanted) > 0; at++ {
		if slices.Equal(lines[at:at+len(wanted)], wanted) {
			places, at = append(places, at), at+len(wanted)-1
		}
	}
	return places
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// reindent gives new lines the indentation that the file has where the model quoted another.
func reindent(fresh, quoted, actual []string) []string {
	indents := map[string]string{}
	for i, line := range slices.Backward(quoted) {
		if strings.TrimSpace(line) != "" {
			indents[indentOf(line)] = indentOf(actual[i])
		}
	}
	fresh = slices.Clone(fresh)
	for i, line := range fresh {
		for n := len(indentOf(line)); n >= 0 && line != ""; n-- {
			if indent, ok := indents[line[:n]]; ok {
				fresh[i] = indent + line[n:]
				break
			}
		}
	}
	return fresh
}

// retypeset gives each new line, past its indentation, the file's own characters where the quoted line most like it lacked them.
func retypeset(fresh, quoted, actual []string) []string {
	body := func(line string) string { return strings.TrimLeft(line, " \t") }
	fresh = slices.Clone(fresh)
	for i, line := range fresh {
		source, likeness := -1, 0
		for j := range quoted {
			head, tail := commonEnds([]byte(body(quoted[j])), []byte(body(line)))
			if head+tail > likeness || head+tail == likeness && j == i && len(fresh) == len(quoted) {
				source, likeness = j, head+tail
			}
		}
		if source >= 0 {
			fresh[i] = indentOf(line) + merge(body(quoted[source]), body(line), body(actual[source]))
		}
	}
	return fresh
}

// merge makes in actual the changes that lead from quoted to fresh.
func merge(quoted, fresh, actual string) string {
	asked := udiff.Strings(quoted, fresh)
	kept := slices.DeleteFunc(udiff.Strings(quoted, actual), func(own udiff.Edit) bool {
		return slices.ContainsFunc(asked, func(e udiff.Edit) bool { return e.Start < own.End && own.Start < e.End })
	})
	merged, err := udiff.Apply(quoted, append(asked, kept...))
	if err != nil {
		return fresh
	}
	return merged
}

// nearest shows the lines most like the wanted ones, or nothing if none comes close.
func nearest(lines, wanted []string) string {
	const maxShown = 12
	sought := map[string]bool{}
	for _, line := range loosened(wanted) {
		for _, gram := range trigrams(line) {
			sought[gram] = true
		}
	}
	// The scores add up, so that a window's is a difference. Text that was not sought counts a little against a line.
	scores := make([]float64, len(lines)+1)
	for i, line := range loosened(lines) {
		grams := trigrams(line)
		all := len(grams)
		found := len(slices.DeleteFunc(grams, func(gram string) bool { return !sought[gram] }))
		scores[i+1] = scores[i] + float64(found) - min(float64(all-found)/20, float64(found)/4)
	}
	size, best := min(len(wanted), len(lines)), 0
	score := func(at int) float64 { return scores[at+size] - scores[at] }
	for at := range len(lines) - size + 1 {
		if score(at) > score(best) {
			best = at
		}
	}
	if score(best) < float64(cmp.Or(len(sought), 1))/3 {
		return ""
	}
	var shown strings.Builder
	for i, line := range lines[best : best+min(size, maxShown)] {
		fmt.Fprintf(&shown, "%d|%s\n", best+i+1, shortened(line, 500))
	}
	return ". The nearest match is:\n" + shown.String()
}

func trigrams(line string) (grams []string) {
	line = strings.ToLower(line)
	for i := 0; i+3 <= len(line); i++ {
		grams = append(grams, line[i:i+3])
	}
	slices.Sort(grams)
	return slices.Compact(grams)
}
