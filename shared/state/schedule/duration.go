package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

var durationPart = regexp.MustCompile(`^(?:and )?(\d+(?:\.\d+)?|an? )? ?([a-z]+)( and a half)?,? ?`)

func afterDuration(length time.Duration, once bool, now time.Time) (When, error) {
	switch {
	case length > longestDelay:
		return When{}, errors.New("a delay or interval may be 10 years at most")
	case once:
		return When{Kind: Once, At: now.Add(length).Truncate(time.Second)}, nil
	case length < time.Minute:
		return When{}, fmt.Errorf("that is too often: %w", errTooOften)
	case length%time.Minute != 0:
		return When{}, fmt.Errorf("an interval is a whole number of minutes, and %w", errTooOften)
	default:
		return When{Kind: Interval, At: now, Minutes: int(length / time.Minute)}, nil
	}
}

func parseDuration(text string) (total time.Duration, ok bool) {
	for text != "" {
		part := durationPart.FindStringSubmatch(text)
		// Only the first unit may go without a count, as in "every hour".
		if part == nil || unit(part[2]) == 0 || ok && part[1] == "" {
			return 0, false
		}
		count, err := strconv.ParseFloat(part[1], 64)
		if err != nil {
			count = 1 // "an hour", "every hour"
		}
		if part[3] != "" {
			count += 0.5
		}
		total = time.Duration(min(float64(total)+count*float64(unit(part[2])), float64(2*longestDelay))).Round(time.Millisecond)
		text, ok = text[len(part[0]):], true
	}
	return total, ok
}

func unit(word string) time.Duration {
	switch word {
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "wk", "week", "weeks":
		return 7 * day
	default:
		return 0
	}
}
