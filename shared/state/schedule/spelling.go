package schedule

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

type respelling struct {
	pattern *regexp.Regexp
	plain   string
}

var respellings = sync.OnceValue(func() (all []respelling) {
	for pair := range slices.Chunk([]string{
		`[.!]$`, "",
		`[–—]`, "-",
		`(\d) ?([ap])\.?m\b\.?`, "${1}${2}m",
		` o['’]?clock`, "",
		` @ ?`, " at ",
		`^cron:? `, "",
		`\b(?:half an|a half|half)[ -]hour\b`, "30m",
		`\b(?:a )?quarter(?: of an)?[ -]hour\b`, "15m",
		`(\d) and a half`, "$1.5",
		`\b(?:each|once an?|once per|once every)\b`, "every",
		`\bevery other\b`, "every 2",
		`\b(?:fortnightly|every fortnight)\b`, "every 2 weeks",
		`\bhourly\b`, "every hour",
		`\bnightly\b`, "every night",
		`\b(?:yearly|annually)\b`, "every year",
		`\b(?:work|working|business|week) ?day`, "weekday",
		`\b(?:the )?day after tomorrow\b`, "in 2 days",
		`^(?:after |\+ ?)`, "in ",
		`^(?:in )?(.*) (?:from now|later)$`, "in $1",
		`\b12 (noon|midnight)\b`, "$1",
		`\b(?:noon|midday)\b`, "12pm",
		`\bmidnight\b`, "12am",
		`\bhalf past (\d+)`, "$1:30",
		`\bquarter past (\d+)`, "$1:15",
		`\bat ([0-2]\d)([0-5]\d)\b`, "at $1:$2",
		`^(\d{4})/(\d\d)/(\d\d)`, "$1-$2-$3",
	}, 2) {
		all = append(all, respelling{regexp.MustCompile(pair[0]), pair[1]})
	}
	return all
})

// plainSpelling leaves one way to say each thing, in text that is in lower case.
func plainSpelling(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		if n := numberInWords(word); n > 0 {
			words[i] = strconv.Itoa(n)
		}
	}
	text = strings.Join(words, " ")
	for _, r := range respellings() {
		text = r.pattern.ReplaceAllString(text, r.plain)
	}
	return cmp.Or(map[string]string{
		"daily": "every day", "weekly": "every week", "@every hour": "0 * * * *", "@daily": "0 0 * * *", "@12am": "0 0 * * *",
		"@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *", "@every year": "0 0 1 1 *",
	}[text], text)
}

// numberInWords is zero for any other word.
func numberInWords(word string) int {
	small := strings.Fields("one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen")
	first, second, joined := strings.Cut(word, "-")
	tens := slices.Index(strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety"), first)
	units := slices.Index(small[:9], second) + 1
	if tens < 0 || joined && units == 0 {
		return slices.Index(small, word) + 1
	}
	return 20 + 10*tens + units
}
