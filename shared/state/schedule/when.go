package schedule

import (
	"strings"
	"time"
)

// Kind says how a job's times are found.
type Kind string

// The kinds of schedule.
const (
	Once     Kind = "once"
	Interval Kind = "interval"
	Cron     Kind = "cron"
	// OnEvent has no times: a webhook route starts its runs.
	OnEvent Kind = "event"
)

// When is a parsed schedule.
type When struct {
	Kind Kind `json:"kind"`
	// Display is what was written. It is never parsed again.
	Display string `json:"display"`
	// Zone is an IANA name.
	Zone string `json:"timezone"`
	// At is the time of a one-off, and the origin from which Minutes or Days count.
	At      time.Time `json:"at,omitzero"`
	Minutes int       `json:"minutes,omitempty"`
	// Expr is one cron expression, or several with cronSeparator between them.
	Expr string `json:"expr,omitempty"`
	// Days, if set, keeps only the times of Expr that fall a multiple of so many days after At.
	Days int `json:"days,omitempty"`
}

// Location is the schedule's zone.
func (w When) Location() *time.Location {
	if zone, err := time.LoadLocation(w.Zone); err == nil {
		return zone
	}
	return time.UTC
}

// Local spells out a time in the schedule's zone.
func (w When) Local(at time.Time) string {
	return at.In(w.Location()).Format("Monday 2 January 2006, 15:04")
}

// Next is the first time after the given one, in UTC, or zero if there is none.
func (w When) Next(after time.Time) time.Time { return w.stepper()(after) }

// Upcoming lists up to count times after the given one.
func (w When) Upcoming(after time.Time, count int) []time.Time {
	times, next := []time.Time{}, w.stepper()
	for at := next(after); !at.IsZero() && len(times) < count; at = next(at) {
		times = append(times, at)
	}
	return times
}

// stepper does the parsing once, for callers that take many steps.
func (w When) stepper() func(time.Time) time.Time {
	if calendars, err := parseCalendars(w.Expr); w.Kind == Cron && err == nil {
		return w.calendarStepper(calendars)
	}
	return func(after time.Time) time.Time {
		switch period := int64(w.Minutes) * 60; {
		case w.Kind == Once && w.At.After(after):
			return w.At.UTC()
		case w.Kind == Interval && period > 0:
			periods := max(after.Unix()-w.At.Unix(), 0)/period + 1
			return time.Unix(w.At.Unix()+periods*period, 0).UTC()
		default:
			return time.Time{}
		}
	}
}

func (w When) calendarStepper(calendars []calendar) func(time.Time) time.Time {
	zone := w.Location()
	if w.Days > 0 {
		origin := dayNumber(w.At.In(zone))
		for i := range calendars {
			calendars[i].conditions = append(calendars[i].conditions, func(at time.Time) bool { return (dayNumber(at)-origin)%int64(w.Days) == 0 })
		}
	}
	return func(after time.Time) (first time.Time) {
		for _, each := range calendars {
			if next := nextOnWall(each, zone, after); first.IsZero() || !next.IsZero() && next.Before(first) {
				first = next
			}
		}
		return first.UTC()
	}
}

func dayNumber(at time.Time) int64 {
	return time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, time.UTC).Unix() / int64(day.Seconds())
}

// OneExpression reports whether a scheduler that knows only times, intervals and cron could keep this schedule.
func (w When) OneExpression() bool { return w.Days == 0 && !strings.Contains(w.Expr, cronSeparator) }

// nextOnWall follows the wall clock, one stretch of constant offset at a time. A time that the
// clocks skip runs at the end of the gap. One that they repeat runs once, unless every hour is wanted.
func nextOnWall(fields calendar, zone *time.Location, after time.Time) time.Time {
	const allHours = 1<<24 - 1
	for inside := after; ; {
		start, end := inside.In(zone).ZoneBounds()
		if !end.IsZero() && !end.After(inside) {
			end = inside.Add(time.Hour) // ZoneBounds ends a leap year a day early.
		}
		offset := offsetAt(inside, zone)
		if repeated := offsetAt(start.Add(-time.Second), zone) - offset; repeated > 0 && fields.Hour&allHours != allHours {
			if fresh := start.Add(repeated - time.Second); fresh.After(after) {
				after = fresh
			}
		}
		next := fields.next(after.In(time.FixedZone("", int(offset.Seconds()))))
		if next.IsZero() || end.IsZero() || next.Before(end) {
			return next
		}
		if gap := offsetAt(end, zone) - offset; next.Before(end.Add(gap)) {
			return end
		}
		inside, after = end, end.Add(-time.Second)
	}
}

func offsetAt(at time.Time, zone *time.Location) time.Duration {
	_, seconds := at.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// onWall finds the instant at which a zone's clocks show wall, by the rules of nextOnWall.
func onWall(wall time.Time, zone *time.Location) time.Time {
	before, after := offsetAt(wall.Add(-24*time.Hour), zone), offsetAt(wall.Add(24*time.Hour), zone)
	for _, offset := range []time.Duration{before, after} {
		if at := wall.Add(-offset); offsetAt(at, zone) == offset {
			return at
		}
	}
	endOfGap, _ := wall.Add(-before).In(zone).ZoneBounds()
	return endOfGap.UTC()
}
