package email

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Servers that write one header for each check, under names that end like this.
var splitVerdicts = []string{"icloud.com", "messagingengine.com"}

// checkSender demands that the receiving server found DMARC, or a DKIM signature of the sender's own domain, to pass.
func checkSender(raw []byte, authServer, address string) error {
	headers := leadingResults(raw)
	if len(headers) == 0 {
		return errors.New("the mail server added no Authentication-Results header, so the sender is unproved")
	}
	first, wanted := headers[0].server, strings.ToLower(authServer)
	sameService := func(server string) bool { return server == first || (splits(first) && aligned(first, server)) }
	if wanted != "" && !sameService(wanted) {
		return fmt.Errorf("the first Authentication-Results header is not from %s", authServer)
	}
	judged := map[string]bool{}
	for _, header := range headers {
		if !sameService(header.server) {
			break
		}
		for _, words := range header.clauses {
			if method, _, _ := strings.Cut(words[0], "="); !judged[method] && proves(words, domainOf(address)) {
				return nil
			}
		}
		for _, words := range header.clauses {
			method, _, _ := strings.Cut(words[0], "=")
			judged[method], judged[words[0]] = true, true
		}
		// Most servers give every verdict beside SPF's, and some put it just above the sender's own headers. What follows it could be forged.
		if judged["dmarc=fail"] || judged["none"] || judged["spf"] && !splits(first) {
			break
		}
	}
	return fmt.Errorf("neither DMARC nor aligned DKIM passed for %.80q", address)
}

func splits(server string) bool {
	return slices.ContainsFunc(splitVerdicts, func(domain string) bool { return aligned(server, domain) })
}

// proves takes the words of one verdict.
func proves(words []string, domain string) bool {
	return slices.ContainsFunc(words[1:], func(word string) bool {
		name, value, _ := strings.Cut(word, "=")
		return words[0] == "dmarc=pass" && name == "header.from" && domainOf(value) == domain ||
			words[0] == "dkim=pass" && (name == "header.d" || name == "header.i") && aligned(domainOf(value), domain)
	})
}

// results is one Authentication-Results header, in lower case.
type results struct {
	server  string
	clauses [][]string
}

var (
	headerEnd  = regexp.MustCompile(`\r?\n\r?\n`)
	headerFold = regexp.MustCompile(`\r?\n[ \t]`)
)

// leadingResults returns the topmost of those headers, and any that follow before a header shows that the server's own have ended.
// It reads the raw mail, since their order matters, and decoding could turn a sender's words into verdicts.
func leadingResults(raw []byte) (found []results) {
	if end := headerEnd.FindIndex(raw); end != nil {
		raw = raw[:end[0]]
	}
	for line := range strings.Lines(strings.ToLower(string(headerFold.ReplaceAll(raw, []byte(" "))))) {
		switch name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) {
		case "authentication-results":
			var header results
			for clause := range strings.SplitSeq(withoutAsides(value), ";") {
				if words := strings.Fields(clause); len(words) > 0 {
					header.server, header.clauses = cmp.Or(header.server, words[0]), append(header.clauses, words)
				}
			}
			found = append(found, header)
		case "received", "dkim-signature", "from", "to", "subject", "date", "message-id":
			if len(found) > 0 {
				return found
			}
		}
	}
	return found
}

// withoutAsides drops comments and quoted strings, into which servers copy the sender's own words.
func withoutAsides(header string) string {
	var out strings.Builder
	depth, quoted, escaped := 0, false, false
	for _, r := range header {
		switch {
		case escaped:
			escaped = false
		case r == '\\':
			escaped = true
		case r == '"' && depth == 0:
			quoted = !quoted
		case quoted:
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
			out.WriteByte(' ')
		case depth == 0:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func domainOf(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

func aligned(signer, sender string) bool {
	a, errA := publicsuffix.EffectiveTLDPlusOne(signer)
	b, errB := publicsuffix.EffectiveTLDPlusOne(sender)
	return errA == nil && errB == nil && a == b
}
