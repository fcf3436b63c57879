package schedule

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// goesOn finds more of a schedule where the task should start. Cutting there would keep only the part that was understood.
var goesOn = regexp.MustCompile(`^\s*(?:except|excluding|but not|unless|until|starting|(?:and|but|or|plus) (?:on |at |every |not )?(?:\d|week(?:day|end)|` + weekdayPattern + `s?\b))`)

// Split takes the longest run of leading words that is a schedule, whenever its times are. Without one, all is the schedule.
func Split(text string) (when, task string) {
	end := 0
	for i, r := range text[:min(len(text), maxScheduleBytes)] {
		if unicode.IsSpace(r) && wellFormed(text[:i]) && (end == 0 || !opensTask(strings.TrimSpace(text[end:i]))) {
			end = i
		}
	}
	if end == 0 || goesOn.MatchString(strings.ToLower(text[end:])) {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

func wellFormed(text string) bool {
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 0 || slices.Contains(strings.Fields("at on and the of in this next every each once"), words[len(words)-1]) {
		return false
	}
	_, err := parse(strings.Join(words, " "), time.UTC, time.Now())
	return err == nil
}

// opensTask knows the words that could go on a whole schedule, but more likely do not: "at 8 2 pills", "at 7 morning run".
func opensTask(word string) bool {
	return number(word) > 0 || numberInWords(strings.ToLower(word)) > 0 ||
		slices.Contains(strings.Fields("morning afternoon evening night day week month year"), strings.ToLower(word))
}
