package llm

import (
	"regexp"
	"strings"
)

// visible is an answer without the reasoning that some models write inline, between
// tags. Code is left alone. Until the answer is complete, whatever may yet turn out
// to be reasoning is held back.
func visible(text string, complete bool) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	var out []byte
	unclosed := map[string]bool{}
	for {
		at := strings.IndexAny(text, "<`~")
		if at < 0 {
			return strings.TrimSpace(string(out) + text)
		}
		out, text = append(out, text[:at]...), text[at:]
		lineStart := startsLine(out)
		keep := 1
		if text[0] != '<' {
			keep = codeLength(text, lineStart)
		} else if skip, orphan := reasoningLength(out, text, complete, unclosed); skip > 0 {
			if text = text[skip:]; orphan {
				out = nil
			}
			continue
		}
		out, text = append(out, text[:keep]...), text[keep:]
	}
}

func startsLine(before []byte) bool {
	const maxIndent = 100
	end := len(before)
	for end > max(len(before)-maxIndent, 0) && (before[end-1] == ' ' || before[end-1] == '\t') {
		end--
	}
	return end == 0 || before[end-1] == '\n'
}

// codeLength measures the fence or span that text starts with. An open fence runs to the end.
func codeLength(text string, lineStart bool) int {
	rest := strings.TrimLeft(text, text[:1])
	mark := text[:len(text)-len(rest)]
	fence := len(mark) >= 3 && (lineStart || text[0] == '`')
	if !fence && text[0] != '`' {
		return len(mark)
	}
	switch end := strings.Index(rest, mark); {
	case end >= 0 && (fence || !strings.Contains(rest[:end], "\n")):
		return end + 2*len(mark)
	case fence:
		return len(text)
	default:
		return len(mark)
	}
}

// reasoningLength measures the reasoning that text starts with, if any. orphan
// means a closing tag that nothing opened: the chat template opened the block.
// unclosed remembers the tags that are not worth looking for again.
func reasoningLength(before []byte, text string, complete bool, unclosed map[string]bool) (length int, orphan bool) {
	lineStart := startsLine(before)
	if rest, ok := strings.CutPrefix(text, "</think>"); ok && !mentioned(before, rest) {
		return len("</think>"), true
	}
	for _, name := range []string{"think", "thinking", "thought", "reasoning"} {
		opening, closing := "<"+name+">", "</"+name+">"
		switch {
		case strings.HasPrefix(text, opening):
			if !unclosed[name] {
				if end := strings.Index(text, closing); end >= 0 {
					return end + len(closing), false
				}
				unclosed[name] = true
			}
			// In mid-sentence, a tag that never closes is only being mentioned.
			if lineStart || !complete {
				return len(text), false
			}
		case lineStart && strings.HasPrefix(text, closing+"\n"):
			return len(closing), true
		case !complete && strings.HasPrefix(opening, text):
			return len(text), false
		}
	}
	return 0, false
}

var (
	beforeMention = regexp.MustCompile(`(?:[\pL\pN,:] |["'(“‘*])$`)
	afterMention  = regexp.MustCompile(`^(?:[ \pP]|$)`)
)

// mentioned reports whether a tag stands in a sentence as a word would.
func mentioned(before []byte, after string) bool {
	return beforeMention.Match(before[max(len(before)-8, 0):]) && afterMention.MatchString(after)
}
