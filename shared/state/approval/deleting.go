package approval

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// manyFiles is how many named files make a deletion a bulk one.
const manyFiles = 10

var (
	codeRemovesNamed = regexp.MustCompile(`\b(remove|unlink\w*)\(\s*("[^"]*"|'[^']*')\s*\)`)
	codeRemoves      = regexp.MustCompile(`\bos\.remove\b|\bunlink(Sync)?\b|\bFile\.delete\b|\bfrom os import [\w, ]*\bremove\b`)
	codeLists        = regexp.MustCompile(`\b(r?glob|iglob|listdir|scandir|walk|iterdir|readdir\w*|forEach)\b|\bfor\b[^\n]+\bin\b`)
	fileExtension    = regexp.MustCompile(`\.[a-wyz][a-z]{0,3}$`)
)

// openEnded reports whether a word may stand for any number of files.
func openEnded(word string) bool { return strings.ContainsAny(word, unknown+"*?[") }

// inScratch reports whether all that a call names is in the workspace's temporary folder.
func (c call) inScratch() bool {
	return len(c.operands()) > 0 && !slices.ContainsFunc(c.operands(), func(name string) bool {
		return strings.Contains(name, unknown) || !strings.HasPrefix(path.Clean(name), "~/.tmp/")
	})
}

func (c call) deletesInBulk() bool {
	switch code := c.code(); {
	case c.is("rm unlink truncate"):
		return !c.inScratch() && (slices.ContainsFunc(c.operands(), openEnded) || len(c.operands()) >= manyFiles)
	case c.name == "", c.is(": true"):
		return slices.ContainsFunc(c.writes, openEnded) // A bare redirection empties its file.
	case c.is("find"):
		return c.has("-delete") || c.has("-exec -execdir") && c.has("rm /bin/rm unlink")
	case c.is("xargs parallel fd fdfind"):
		return c.has("rm /bin/rm unlink")
	case c.is("rsync"):
		return strings.Contains(c.String(), " --del")
	default:
		return codeRemoves.MatchString(codeRemovesNamed.ReplaceAllString(code, "")) && codeLists.MatchString(code)
	}
}

// discardsWork is for a call of git.
func (c call) discardsWork() bool {
	rest := call{args: skipOptions(c.args, "Cc")}
	operands := rest.operands()
	switch forced := rest.flag("f", "--force"); c.subcommand() {
	case "reset":
		return rest.flag("", "--hard")
	case "clean", "checkout-index", "worktree":
		return forced && (c.subcommand() != "worktree" || rest.has("remove"))
	case "rm":
		return forced && !rest.has("--cached")
	case "switch":
		return forced || rest.has("--discard-changes")
	case "restore":
		return !rest.flag("S", "--staged") || rest.flag("W", "--worktree")
	case "stash":
		return rest.has("clear drop")
	case "checkout":
		// One word may be a branch or a path, which only the repository can tell apart for certain.
		return forced || rest.has("--") || !rest.flag("bBt", "--orphan", "--track") && (len(operands) > 2 || slices.ContainsFunc(operands, looksLikePath))
	default:
		return false
	}
}

func looksLikePath(word string) bool {
	return strings.HasPrefix(word, ".") || strings.HasSuffix(word, "/") || strings.Contains(word, "*") || fileExtension.MatchString(word)
}

func (d Danger) deletes() bool {
	return among(d.Kind, "delete-everything recursive-delete bulk-delete shred git-discard")
}
