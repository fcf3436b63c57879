package schedule

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A schedule may give different days different times: "weekdays at 7am and weekends at 9am".

var (
	errMixedUp = fmt.Errorf("%w, since it is unclear which times go with which days", errNotUnderstood)

	betweenTimes = regexp.MustCompile(`\bbetween (\S+) and (\S+)`)
	conjunction  = regexp.MustCompile(`(?:\s*[,;&]\s*| and | but | plus )(?:(?:and|but|also) )*`)
	timeFirst    = regexp.MustCompile(`^(?:(?:at|from) \d|` + clockPattern + ` (?:on|every|daily|week|` + weekdayPattern + `)|every \d* ?(?:m|mins?|minutes?|h|hrs?|hours?) )`)
	// These find a second clause that follows the first with no word between.
	daysThenDays = regexp.MustCompile(`^((?:every |on )?` + dayWords + ` (?:at )?` + clockPattern + `) ((?:every |on )?` + dayWords + ` .*\d.*)$`)
	timeThenTime = regexp.MustCompile(`^((?:at )?` + clockPattern + ` (?:every |on )?` + dayWords + `) ((?:at )?` + clockPattern + ` .*[a-z].*)$`)
)

const dayWords = `(?:week|sun|mon|tue|wed|thu|fri|sat)[a-z-]*`

// fragment is the words between two conjunctions.
type fragment struct {
	text        string
	days, times bool
}

func (f fragment) whole() bool { return f.days && f.times }

func fragmentsOf(text string) (all []fragment) {
	for _, words := range conjunction.Split(betweenTimes.ReplaceAllString(text, "from $1 to $2"), -1) {
		for words != "" {
			rest := ""
			for _, runOn := range []*regexp.Regexp{daysThenDays, timeThenTime} {
				if match := runOn.FindStringSubmatch(words); match != nil {
					words, rest = match[1], words[len(match[1])+1:]
				}
			}
			p, _ := readPhrase(words) // One that cannot be read spoils the clause that it joins.
			days := len(p.weekdays)+len(p.monthDays) > 0 || p.nth != "" || p.relative || p.repeats && p.step == 0
			all, words = append(all, fragment{words, days, len(p.times) > 0 || p.step > 0}), rest
		}
	}
	return all
}

// clausesOf parts a text wherever one set of days and times ends. Most texts are one clause.
func clausesOf(text string) ([]string, error) {
	var clauses []string
	var between []fragment
	var last fragment
	for _, next := range fragmentsOf(text) {
		if !next.whole() {
			between = append(between, next)
			continue
		}
		// Loose times join the neighbour whose times face them, and loose days likewise.
		cut := 0
		if last.whole() {
			timesBefore, timesAfter := !timeFirst.MatchString(last.text), timeFirst.MatchString(next.text)
			for cut < len(between) && between[cut].times == timesBefore {
				cut++
			}
			if cut > 0 && timesBefore == timesAfter || slices.ContainsFunc(between[cut:], func(f fragment) bool { return f.times != timesAfter }) {
				return nil, errMixedUp
			}
			clauses[len(clauses)-1] += joinFragments(between[:cut])
		}
		clauses = append(clauses, joinFragments(append(between[cut:], next)))
		last, between = next, nil
	}
	if len(clauses) < 2 {
		return []string{text}, nil
	}
	if slices.ContainsFunc(between, func(f fragment) bool { return f.times == timeFirst.MatchString(last.text) }) {
		return nil, errMixedUp
	}
	clauses[len(clauses)-1] += joinFragments(between)
	return clauses, nil
}

func joinFragments(fragments []fragment) (text string) {
	for _, f := range fragments {
		text += " " + f.text
	}
	return text
}

// parseClauses takes only clauses that repeat on a calendar, since a job has one next time.
func parseClauses(clauses []string, zone *time.Location, now time.Time) (When, error) {
	var exprs []string
	for _, clause := range clauses {
		p, ok := readPhrase(clause)
		if !ok {
			return When{}, errNotUnderstood
		}
		if p.once || p.everyDays > 0 || p.month != 0 && !p.repeats {
			return When{}, fmt.Errorf("%w, since its parts need a job each", errNotUnderstood)
		}
		when, err := p.when(zone, now)
		if err != nil {
			return When{}, err
		}
		exprs = append(exprs, when.Expr)
	}
	return When{Kind: Cron, Expr: strings.Join(exprs, cronSeparator)}, nil
}
