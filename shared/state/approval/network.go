package approval

import (
	"regexp"
	"slices"
	"strings"
)

// textTools take an address as text like any other.
const textTools = "echo printf cat tee grep egrep rg sed tr cut sort test [ export jq diff"

var (
	address      = regexp.MustCompile(`(?i)\b(https?|ftp|wss?)://|/dev/(tcp|udp)/`)
	codeFetches  = regexp.MustCompile(`\b(urllib\d?|urlopen|httpx|aiohttp|http\.client|socket|(import|from) requests|web_extract|feedparser|axios|imaplib|playwright|selenium)\b|\bfetch\s*\(`)
	shellFetches = regexp.MustCompile(`\b(curl|wget|git (clone|fetch|pull))\s`)
)

func (c call) usesNetwork() bool {
	switch {
	case c.is(networkTools), codeFetches.MatchString(c.code()), slices.ContainsFunc(slices.Concat(c.reads, c.writes), address.MatchString):
		return true
	case c.is("git"):
		return c.has("clone fetch pull ls-remote") || c.subcommand() == "submodule"
	case c.is(textTools), c.is(shells+" eval") && c.script == "": // What a shell is given to run has been read as calls of its own.
		return false
	default:
		return address.MatchString(strings.Join(c.args, " ") + c.input)
	}
}

// ScriptFetches reports whether a script in any language seems to read from the network.
func ScriptFetches(text string) bool {
	return codeFetches.MatchString(text) || shellFetches.MatchString(text) || strings.Contains(text, "read_") && address.MatchString(text)
}
