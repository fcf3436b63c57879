package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

var errNoTime = errors.New("it names no time of day")

// when is the schedule that a phrase means. One whose words contradict each other is errNotUnderstood.
func (p *phrase) when(zone *time.Location, now time.Time) (When, error) {
	switch {
	case !p.consistent():
		return When{}, errNotUnderstood
	case p.step > 0:
		p.times = p.steps()
	case p.monthsAhead > 0 && len(p.times) == 0:
		hour, minute, _ := now.In(zone).Clock()
		p.times = []time.Duration{time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute}
	}
	if len(p.times) == 0 {
		return When{}, errNoTime
	}
	if p.relative || p.year != 0 {
		return p.onDay(zone, now)
	}
	when := When{Kind: Cron, Expr: p.cron(), Zone: zone.String()}
	if p.everyDays > 0 {
		when.At, when.Days = when.Next(now), p.everyDays
	}
	return when, nil
}

func parseWords(text string, zone *time.Location, now time.Time) (When, error) {
	clauses, err := clausesOf(text)
	if err != nil {
		return When{}, err
	} else if len(clauses) > 1 {
		return parseClauses(clauses, zone, now)
	}
	p, ok := readPhrase(text)
	if !ok {
		return When{}, errNotUnderstood
	}
	when, err := p.when(zone, now)
	if err != nil || p.recurs() {
		return when, err
	}
	if when.Kind == Cron {
		if when = (When{Kind: Once, At: when.Next(now)}); when.At.IsZero() {
			return When{}, errNoSuchDate
		}
	}
	named := when.At.In(zone).AddDate(0, 0, -int(p.times[0]/day))
	switch {
	case len(p.times) > 1 || len(p.weekdays) > 1 || len(p.monthDays) > 1:
		return When{}, errNotUnderstood
	case len(p.weekdays) == 1 && int(named.Weekday()) != p.weekdays[0]:
		return When{}, fmt.Errorf("%s is a %s; check the date", named.Format("2 January 2006"), named.Weekday())
	}
	return when, nil
}

func (p *phrase) consistent() bool {
	weekdays, monthDays := len(p.weekdays), len(p.monthDays)
	return !slices.Contains([]bool{
		p.once && p.repeats,
		p.weekly && weekdays == 0,
		p.monthly && monthDays == 0 && p.nth == "",
		p.yearly && p.month == 0,
		p.month != 0 && monthDays == 0 && p.nth == "",
		p.year != 0 && p.repeats,
		p.nth != "" && (weekdays > 1 || monthDays > 0 || !p.monthly && p.month == 0),
		weekdays > 0 && monthDays > 0 && (p.month == 0 || p.repeats),
		p.relative && monthDays+p.month > 0,
		p.everyDays > 0 && (monthDays > 0 || p.nth != "" || weekdays > 1 || !p.weekly && weekdays > 0),
		p.step == 0 && p.window != nil,
		p.step > 0 && (len(p.times) > 0 || p.late || p.window == nil && (weekdays == 0 || !p.on && !p.plural || day%p.step != 0)),
		// Only a weekday can be carried past midnight, and only for all of its times.
		slices.ContainsFunc(p.times, func(at time.Duration) bool {
			return at >= day && (monthDays > 0 || p.nth != "" || weekdays > 0 && slices.Min(p.times) < day)
		}),
	}, true)
}

// recurs takes "on friday" and "20 March" for one day, and "friday", "on fridays" and "on mon and fri" for every such day.
func (p *phrase) recurs() bool {
	days := len(p.weekdays) + len(p.monthDays)
	return p.repeats || !p.once && p.month == 0 && (days > 1 || days == 1 && (p.plural || !p.on))
}

func (p *phrase) steps() (times []time.Duration) {
	from, to := time.Duration(0), day-time.Minute
	if p.window != nil {
		from, to = p.window[0], p.window[1]
	}
	for at := from; at <= to; at += p.step {
		times = append(times, at)
	}
	return times
}

// onDay is for a phrase whose day is known without a search.
func (p *phrase) onDay(zone *time.Location, now time.Time) (When, error) {
	year, month, today := now.In(zone).Date()
	// A month after 31 January is the end of February.
	lastDay := time.Date(year, month+time.Month(p.monthsAhead)+1, 0, 0, 0, 0, 0, time.UTC)
	date := lastDay.AddDate(0, 0, min(today-lastDay.Day(), 0)+p.daysAhead)
	if p.year != 0 {
		if date = time.Date(p.year, time.Month(p.month), p.monthDays[0], 0, 0, 0, 0, time.UTC); date.Day() != p.monthDays[0] {
			return When{}, errNoSuchDate
		}
	}
	wall := date.Add(p.times[0])
	// "Tonight at 2", said at one in the morning, is in an hour.
	if soon := onWall(wall.Add(-day), zone); p.relative && p.monthsAhead+p.daysAhead == 0 && soon.After(now) {
		return When{Kind: Once, At: soon}, nil
	}
	return When{Kind: Once, At: onWall(wall, zone)}, nil
}

// cron needs an expression for each set of hours that some minutes share.
func (p *phrase) cron() string {
	hoursOf, minutesOf := map[int][]int{}, map[string][]int{}
	for _, at := range p.times {
		hoursOf[int(at.Minutes())%60] = append(hoursOf[int(at.Minutes())%60], int(at.Hours())%24)
	}
	for minute, hours := range hoursOf {
		minutesOf[cronList(hours)] = append(minutesOf[cronList(hours)], minute)
	}
	var weekdays []int
	for _, each := range p.weekdays {
		weekdays = append(weekdays, (each+int(p.times[0]/day))%7)
	}
	monthDay, month, weekday := cronList(p.monthDays), "*", cronList(weekdays)
	if p.month != 0 {
		month = strconv.Itoa(p.month)
	}
	switch {
	case monthDay != "*":
		weekday = "*" // The date settles the day, and parseWords checks the weekday.
	case weekday != "*":
		weekday += p.nth
	case p.nth != "":
		monthDay = p.nth
	}
	var exprs []string
	for _, hours := range slices.Sorted(maps.Keys(minutesOf)) {
		exprs = append(exprs, strings.Join([]string{cronList(minutesOf[hours]), hours, monthDay, month, weekday}, " "))
	}
	return strings.Join(exprs, cronSeparator)
}

func cronList(values []int) string {
	var words []string
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		words = append(words, strconv.Itoa(value))
	}
	return cmp.Or(strings.Join(words, ","), "*")
}
