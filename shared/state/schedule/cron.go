package schedule

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// cronSeparator joins the expressions of a schedule that one cannot hold, such as 9:00 and 17:30.
const cronSeparator = "; "

var (
	fullName   = regexp.MustCompile(`(?:(sun|mon|tue|wed|thu|fri|sat)(?:s|nes|rs|ur)?day)`)
	nthWeekday = regexp.MustCompile(`^(\d|[a-z]{3})(?:#([1-5])|l)$`)
)

// calendar is one cron expression.
type calendar struct {
	*cron.SpecSchedule
	// conditions are what a day must also meet, and the library cannot express.
	conditions []func(day time.Time) bool
}

func (c calendar) next(after time.Time) time.Time {
	const daysTried = 4000
	for range daysTried {
		next := c.Next(after)
		if next.IsZero() || !slices.ContainsFunc(c.conditions, func(met func(time.Time) bool) bool { return !met(next) }) {
			return next
		}
		after = time.Date(next.Year(), next.Month(), next.Day(), 23, 59, 59, 0, next.Location())
	}
	return time.Time{}
}

func parseCalendars(exprs string) ([]calendar, error) {
	var all []calendar
	for expr := range strings.SplitSeq(exprs, cronSeparator) {
		one, err := parseCron(expr)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

func parseCron(expr string) (c calendar, err error) {
	fields := strings.Fields(fullName.ReplaceAllString(expr, "$1"))
	if len(fields) != 5 {
		return c, fmt.Errorf("a cron expression has five fields (minute, hour, day, month, weekday), not %d; %w", len(fields), errTooOften)
	}
	for i, span := range []int{60, 24} {
		// Cron would quietly run */90 every 60 minutes.
		if _, step, _ := strings.Cut(fields[i], "/"); number(step) > span {
			return c, fmt.Errorf(`%q is not a valid cron expression: a step there cannot pass %d; write "every %s%c"`, expr, span, step, "mh"[i])
		}
	}
	anyDay := func(field string) bool { return field == "*" || field == "?" }
	if fields[2] == "l" && anyDay(fields[4]) {
		fields[2] = "28-31"
		c.conditions = append(c.conditions, func(day time.Time) bool { return day.AddDate(0, 0, 1).Day() == 1 })
	} else if nth := nthWeekday.FindStringSubmatch(fields[4]); nth != nil && anyDay(fields[2]) {
		fields[4] = nth[1]
		c.conditions = append(c.conditions, func(day time.Time) bool {
			return (day.Day()+6)/7 == number(nth[2]) || nth[2] == "" && day.AddDate(0, 0, 7).Month() != day.Month()
		})
	}
	fields[4] = sundayAsZero(fields[4])
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	var ok bool
	if c.SpecSchedule, ok = parsed.(*cron.SpecSchedule); !ok {
		reason, _, _ := strings.Cut(fmt.Sprint(err), ": strconv")
		return c, fmt.Errorf("%q is not a valid cron expression: %s", expr, reason)
	}
	return c, nil
}

// sundayAsZero rewrites the weekdays that end on Sunday, which the parser knows only as 0.
func sundayAsZero(field string) string {
	parts := strings.Split(field, ",")
	for i, part := range parts {
		span, step, stepped := strings.Cut(part, "/")
		first, last, _ := strings.Cut(span, "-")
		switch {
		case span == "7" || span == "7-7":
			parts[i] = "0"
		case first == "7":
			parts[i] = "0" + part[1:]
		case last != "7" && (last != "sun" || first == "sun"):
		case !stepped:
			parts[i] = first + "-6,0"
		default:
			parts[i] = first + "-6/" + step
			if from, by := number(first), number(step); by > 0 && (7-from)%by == 0 {
				parts[i] += ",0"
			}
		}
	}
	return strings.Join(parts, ",")
}
