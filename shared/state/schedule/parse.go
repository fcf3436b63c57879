package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"talaria/shared/config"
)

const (
	maxScheduleBytes = 200
	longestDelay     = 10 * 366 * day
	// pastGrace forgives a one-off time that went by while it was being asked for.
	pastGrace = 2 * time.Minute

	// Examples shows the forms of schedule, for help texts.
	Examples = `"in 20m", "tomorrow at 9", "2027-06-01T09:00", "every 2h", "every day at 9am", "weekdays at 9:30am", "0 9 * * 1"`
)

var (
	errTooOften      = errors.New("the minimum interval is 1 minute")
	errNotUnderstood = errors.New("it is not in a form that I understand")
	errNoSuchDate    = errors.New("it names no date that exists")

	namedZone = regexp.MustCompile(`^(?:cron_)?tz=(\S+) |(?: (?:in )?\(?| ?\[)([a-z]+/[\w/+-]+|(?:utc|gmt)(?:[+-][\d:]+)?)[)\]]?(?: time)?$`)
	cronStart = regexp.MustCompile(`^[\d*?][\d*?,/-]* [\d*?][^ :]*( [^ :]+)+$`)
	isoStart  = regexp.MustCompile(`^(?:(?:once )?(?:at|on) )?(\d{4}-\d\d-\d\d.*)`)
)

// Parse reads a schedule as people and models write it. Relative times count from now.
func Parse(text string, zone *time.Location, now time.Time) (When, error) {
	text = strings.Join(strings.Fields(strings.Trim(text, "\ufeff\"'` \t\r\n")), " ")
	if len(text) > maxScheduleBytes {
		return When{}, fmt.Errorf("a schedule may have %d characters", maxScheduleBytes)
	}
	now = now.Truncate(time.Second)
	when, err := parse(strings.ToLower(text), zone, now)
	when.Display, when.At = text, when.At.UTC()
	switch {
	case errors.Is(err, errNotUnderstood), errors.Is(err, errNoTime):
		return When{}, fmt.Errorf("%q is not a schedule: %w; write one like %s", text, err, Examples)
	case errors.Is(err, errNoSuchDate), err == nil && when.Kind != Once && when.Next(now).IsZero():
		return When{}, fmt.Errorf("%q is not a schedule: %w; check its day and month", text, errNoSuchDate)
	case err != nil:
		return When{}, err
	case when.Kind == Once && when.At.Before(now.Add(-pastGrace)):
		return When{}, fmt.Errorf("%s is in the past: it is now %s in %s; give a later time", when.Local(when.At), when.Local(now), when.Zone)
	case when.Kind == Once && !when.At.After(now):
		when.At = now.Add(time.Second).UTC()
	}
	return when, nil
}

func parse(text string, zone *time.Location, now time.Time) (When, error) {
	// A city alone could be the first word of a task, so it does not count here.
	if named := namedZone.FindStringSubmatch(text); named != nil {
		if other, err := config.LoadZone(named[1] + named[2]); err == nil {
			text, zone = strings.Replace(text, named[0], "", 1), other
		}
	}
	when, err := parsePlain(plainSpelling(text), zone, now)
	when.Zone = zone.String()
	return when, err
}

func parsePlain(text string, zone *time.Location, now time.Time) (When, error) {
	if date := isoStart.FindStringSubmatch(text); date != nil {
		return parseDate(date[1], zone)
	}
	lead, rest, _ := strings.Cut(strings.TrimPrefix(text, "once "), " ")
	if lead != "in" && lead != "every" && lead != "@every" {
		rest = text
	}
	if length, ok := parseDuration(rest); ok {
		return afterDuration(length, lead == "in", now)
	}
	when, err := parseWords(text, zone, now)
	if errors.Is(err, errNotUnderstood) && cronStart.MatchString(text) {
		_, err := parseCalendars(text)
		return When{Kind: Cron, Expr: text}, err
	}
	return when, err
}

func parseDate(text string, zone *time.Location) (When, error) {
	iso := strings.ToUpper(strings.Replace(text, " ", "T", 1))
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07", " Z07:00"} {
			if at, err := time.Parse(layout+offset, iso); err == nil {
				return When{Kind: Once, At: at.Truncate(time.Second)}, nil
			}
		}
		if wall, err := time.Parse(layout, iso); err == nil {
			return When{Kind: Once, At: onWall(wall.Truncate(time.Second), zone)}, nil
		}
	}
	date, err := time.Parse(time.DateOnly, text[:len(time.DateOnly)])
	if p, ok := readPhrase(text[len(time.DateOnly):]); err == nil && ok && len(p.times) == 1 && !p.repeats {
		return When{Kind: Once, At: onWall(date.Add(p.times[0]), zone)}, nil
	}
	return When{}, fmt.Errorf("%q is not a date with a time; write one like 2027-06-01T09:00", text)
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // What is not a number counts as zero.
	return n
}
