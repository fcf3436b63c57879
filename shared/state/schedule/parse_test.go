package schedule_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"talaria/shared/config"
	"talaria/shared/state/schedule"
)

func parse(t *testing.T, text, zoneName, from string) (schedule.When, time.Time, error) {
	t.Helper()
	zone, err := config.LoadZone(zoneName)
	now, badTime := time.Parse(time.RFC3339, from)
	if err != nil || badTime != nil {
		t.Fatal(err, badTime)
	}
	when, err := schedule.Parse(text, zone, now)
	return when, now, err
}

func TestSchedulesGiveTheseTimes(t *testing.T) {
	const thursday = "2027-01-07T10:00:00Z"
	// A wanted list that ends in a full stop is complete.
	for _, tc := range []struct{ text, zone, from, want string }{
		{"30 7 * * *", "Europe/Madrid", "2027-03-27T00:00:00Z", "03-27T06:30 03-28T05:30"},
		{"30 2 * * *", "America/Denver", "2027-03-13T00:00:00Z", "03-13T09:30 03-14T09:00 03-15T08:30"},
		{"30 1 * * *", "America/Denver", "2027-11-06T12:00:00Z", "11-07T07:30 11-08T08:30"},
		{"30 1 * * *", "America/Denver", "2027-11-07T08:10:00Z", "11-08T08:30"},
		{"every 2h", "America/Denver", "2027-03-14T06:00:00Z", "03-14T08:00 03-14T10:00 03-14T12:00"},
		{"every 2h", "America/Denver", "2027-11-07T05:00:00Z", "11-07T07:00 11-07T09:00 11-07T11:00"},
		{"30 * * * *", "America/Denver", "2027-11-07T07:00:00Z", "11-07T07:30 11-07T08:30 11-07T09:30"},
		{"0 * * * *", "America/Denver", "2027-03-14T07:30:00Z", "03-14T08:00 03-14T09:00 03-14T10:00"},
		{"0 0 * * *", "America/Santiago", "2027-09-04T12:00:00Z", "09-05T04:00 09-06T03:00"},
		{"0 9 * * *", "Europe/Madrid", "2040-12-30T12:00:00Z", "12-31T08:00 01-01T08:00"},
		{"2027-03-14T02:30", "America/Denver", thursday, "03-14T09:00."},
		{"2027-11-07 01:30", "America/Denver", thursday, "11-07T07:30."},
		{"2027-02-01T09:00:00+02:00", "Asia/Tokyo", thursday, "02-01T07:00."},
		{"2027-02-01 at 9pm", "UTC", thursday, "02-01T21:00."},
		{"0 8 * * 1", "UTC", thursday, "01-11T08:00"},
		{"0 8 * * 0", "UTC", thursday, "01-10T08:00"},
		{"0 8 * * 7", "UTC", thursday, "01-10T08:00 01-17T08:00"},
		{"0 8 * * 6-7", "UTC", thursday, "01-09T08:00 01-10T08:00 01-16T08:00"},
		{"0 8 * JAN SAT-SUN", "UTC", thursday, "01-09T08:00 01-10T08:00 01-16T08:00"},
		{"0 8 9 * 1", "UTC", thursday, "01-09T08:00 01-11T08:00"},
		{"in 20m", "UTC", thursday, "01-07T10:20."},
		{"in 1 hour and 30 minutes", "UTC", thursday, "01-07T11:30."},
		{"45m", "UTC", thursday, "01-07T10:45 01-07T11:30"},
		{"\ufeff Every  Hour\r\n", "utc", thursday, "01-07T11:00 01-07T12:00"},
		{"weekdays at 9:30am", "america/new york", thursday, "01-07T14:30 01-08T14:30 01-11T14:30"},
		{"mon, wed and fri at noon", "UTC", thursday, "01-08T12:00 01-11T12:00 01-13T12:00"},
		{"weekdays at 7am and weekends at 9am", "UTC", thursday, "01-08T07:00 01-09T09:00 01-10T09:00 01-11T07:00"},
		{"weekdays 7am weekends 9am", "UTC", thursday, "01-08T07:00 01-09T09:00 01-10T09:00 01-11T07:00"},
		{"at 7am on weekdays, but 9am on weekends", "UTC", thursday, "01-08T07:00 01-09T09:00 01-10T09:00 01-11T07:00"},
		{"mon and fri at 7am and 8am, sat and sun at 9am", "UTC", thursday, "01-08T07:00 01-08T08:00 01-09T09:00 01-10T09:00"},
		{"on friday at 5pm and the 9th at 8", "UTC", thursday, "01-08T17:00 01-09T08:00 01-15T17:00"},
		{"every morning at 7 and every evening at 9", "UTC", thursday, "01-07T21:00 01-08T07:00"},
		{"fridays every hour between 9 and 10 and saturdays at noon", "UTC", thursday, "01-08T09:00 01-08T10:00 01-09T12:00"},
		{"every morning at 9", "UTC", thursday, "01-08T09:00 01-09T09:00"},
		{"every evening at 7", "UTC", thursday, "01-07T19:00"},
		{"daily at 9 AM and 5 p.m.", "UTC", thursday, "01-07T17:00 01-08T09:00"},
		{"weekends at midnight", "UTC", thursday, "01-09T00:00 01-10T00:00"},
		{"every month on the 1st at 8:00", "UTC", thursday, "02-01T08:00 03-01T08:00"},
		{"next friday at 12am", "UTC", thursday, "01-08T00:00."},
		{"in two hours", "UTC", thursday, "01-07T12:00."},
		{"In 20 Minutes.", "UTC", thursday, "01-07T10:20."},
		{"forty-five minutes from now", "UTC", thursday, "01-07T10:45."},
		{"in an hour and a half", "UTC", thursday, "01-07T11:30."},
		{"after two and a half hours", "UTC", thursday, "01-07T12:30."},
		{"in 1 month", "UTC", thursday, "02-07T10:00."},
		{"every other hour", "UTC", thursday, "01-07T12:00 01-07T14:00"},
		{"once a day at nine", "UTC", thursday, "01-08T09:00 01-09T09:00"},
		{"@hourly", "UTC", thursday, "01-07T11:00"},
		{"@midnight", "UTC", thursday, "01-08T00:00"},
		{"@annually", "UTC", thursday, "01-01T00:00"},
		{"every business day @ 8am", "UTC", thursday, "01-08T08:00 01-11T08:00"},
		{"mon/wed at half past 7", "UTC", thursday, "01-11T07:30 01-13T07:30"},
		{"mon–tue at 0730", "UTC", thursday, "01-11T07:30 01-12T07:30 01-18T07:30"},
		{"daily at 9 and 17:30", "UTC", thursday, "01-07T17:30 01-08T09:00 01-08T17:30"},
		{"tonight at 12", "UTC", thursday, "01-08T00:00."},
		{"tonight at midnight", "UTC", thursday, "01-08T00:00."},
		{"tonight at 9", "UTC", thursday, "01-07T21:00."},
		{"tomorrow night at 1", "UTC", thursday, "01-09T01:00."},
		{"every friday night at 1", "UTC", thursday, "01-09T01:00 01-16T01:00"},
		{"nightly at 2am", "UTC", thursday, "01-08T02:00 01-09T02:00"},
		{"on friday at 5pm", "UTC", thursday, "01-08T17:00."},
		{"on fridays at 5pm", "UTC", thursday, "01-08T17:00 01-15T17:00"},
		{"friday 5pm", "UTC", thursday, "01-08T17:00 01-15T17:00"},
		{"on the 15th at 9", "UTC", thursday, "01-15T09:00."},
		{"the day after tomorrow at 9", "UTC", thursday, "01-09T09:00."},
		{"in 2 weeks at 9am", "UTC", thursday, "01-21T09:00."},
		{"March 20 at 9am", "UTC", thursday, "03-20T09:00."},
		{"Saturday, Mar 20, 2027 9:00 AM", "UTC", thursday, "03-20T09:00."},
		{"on the 2nd of june at 9", "UTC", thursday, "06-02T09:00."},
		{"at 9 on 20 march", "UTC", thursday, "03-20T09:00."},
		{"every year on 20th March at 9", "UTC", thursday, "03-20T09:00 03-20T09:00"},
		{"first of the month at 9", "UTC", thursday, "02-01T09:00 03-01T09:00"},
		{"monthly on day 2 at 9", "UTC", thursday, "02-02T09:00 03-02T09:00"},
		{"last day of the month at 18:00", "UTC", thursday, "01-31T18:00 02-28T18:00 03-31T18:00"},
		{"first monday of every month at 9", "UTC", thursday, "02-01T09:00 03-01T09:00 04-05T09:00"},
		{"last friday of the month at 5pm", "UTC", thursday, "01-29T17:00 02-26T17:00 03-26T17:00 04-30T17:00"},
		{"0 9 L 2 *", "UTC", thursday, "02-28T09:00 02-29T09:00"},
		{"0 9 ? * TUE#2", "UTC", thursday, "01-12T09:00 02-09T09:00"},
		{"0 9 * * monday-tuesday", "UTC", thursday, "01-11T09:00 01-12T09:00"},
		{"every other monday at 9", "UTC", thursday, "01-11T09:00 01-25T09:00 02-08T09:00"},
		{"every 3 weeks on friday at 9", "UTC", thursday, "01-08T09:00 01-29T09:00"},
		{"every hour at :15", "UTC", thursday, "01-07T10:15 01-07T11:15"},
		{"every 3 hours from 9 to 5", "UTC", thursday, "01-07T12:00 01-07T15:00 01-08T09:00"},
		{"every 90 minutes between 2 and 5pm on weekends", "UTC", thursday, "01-09T14:00 01-09T15:30 01-09T17:00 01-10T14:00"},
		{"every 12h on mondays", "UTC", thursday, "01-11T00:00 01-11T12:00 01-18T00:00"},
		{"daily at 9 Asia/Tokyo", "UTC", thursday, "01-08T00:00 01-09T00:00"},
		{"CRON_TZ=Asia/Tokyo 0 9 * * *", "UTC", thursday, "01-08T00:00 01-09T00:00"},
		{"2027-06-01T09:00:00+02:00[Europe/Paris]", "UTC", thursday, "06-01T07:00."},
		{"2027/06/01 09:00", "UTC", thursday, "06-01T09:00."},
		{"every day at 9am UTC", "Asia/Tokyo", thursday, "01-08T09:00"},
		{"2027-06-01 09:00 UTC", "Asia/Tokyo", thursday, "06-01T09:00."},
		{"every 2 days at 9", "America/Denver", "2027-03-11T00:00:00Z", "03-11T16:00 03-13T16:00 03-15T15:00"},
		{"in a month at 9", "UTC", "2027-01-31T10:00:00Z", "02-28T09:00."},
		{"tonight at 2", "UTC", "2027-01-07T01:00:00Z", "01-07T02:00."},
		{"at 9", "UTC", thursday, "01-08T09:00."},
		{"tomorrow at 9", "Asia/Tokyo", "2027-01-07T14:50:00Z", "01-08T00:00."},
	} {
		when, now, err := parse(t, tc.text, tc.zone, tc.from)
		var times []string
		for _, at := range when.Upcoming(now, 4) {
			times = append(times, at.Format("01-02T15:04"))
		}
		if got := strings.Join(times, " ") + "."; err != nil || !strings.HasPrefix(got, tc.want) {
			t.Errorf("%q in %s from %s = %s %v, want %s", tc.text, tc.zone, tc.from, got, err, tc.want)
		}
	}
}

func TestBadSchedulesAreRefusedWithTheRemedy(t *testing.T) {
	for want, texts := range map[string][]string{
		"minimum interval is 1 minute":            {"every second", "every 30s", "every 0m", "* * * * * *", "every 90s"},
		"it is now Thursday 7 January 2027, 10:0": {"2027-01-06T09:00", "today at 8"},
		"no date that exists":                     {"0 0 30 2 *", "february 30 at 9", "29 feb 2027 at 9"},
		"no time of day":                          {"weekdays", "tomorrow morning", "every monday"},
		"20 March 2027 is a Saturday":             {"friday 20 march at 9"},
		"not a valid cron":                        {"61 * * * *", "0 8 * * 8", "*/0 * * * *", "*/90 * * * *", "0 */36 * * *", "0 9 L * 1"},
		"a job each":                              {"tomorrow at 9 and friday at 5pm", "every 2 weeks on monday at 9 and fridays at 5pm"},
		"which times go with which days":          {"weekdays at 7am and 8am and 9am on weekends", "mon at 7am and tue at 8am and fri"},
		"10 years":                                {"in 99999999999999999999d"},
		"not a date":                              {"2027-02-30T09:00", "2027-06-01"},
		"write one like": {
			"", "soon", "in -5m", "every -5m", "daily at 25:00", "every week at 9", "at 13pm", "06/01/2027 9:00", "daily at 9 EST", "every 2 months at 9",
			"every 2 days on monday at 9", "last friday at 9", "every 7h on mondays", "daily from 9 to 5", "tomorrow at 9 and 10", "march at 9",
			"daily at 7 in the morning and 9 in the evening", "weekdays at 7am except fridays",
		},
	} {
		for _, text := range texts {
			if when, _, err := parse(t, text, "UTC", "2027-01-07T10:00:00Z"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q = %+v, %v; want an error with %q", text, when, err, want)
			}
		}
	}
}

func TestAnyRunOfScheduleWordsIsRefusedOrHasTimesAhead(t *testing.T) {
	words := strings.Fields(`every in on at 0 2 9 12 31st 9:30pm 2027 midnight day days weeks hour month year last first of friday weekdays feb
		tonight tomorrow night from to between and :15 once UTC * L ;`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		var text string
		for range 1 + random.IntN(6) {
			text += words[random.IntN(len(words))] + " "
		}
		if when, now, err := parse(t, text, "UTC", "2027-01-07T10:00:00Z"); err == nil && !when.Next(now).After(now) {
			t.Errorf("%q = %+v, which never runs", text, when)
		}
	}
}

func TestAnUnquotedScheduleLeavesTheTaskItsWords(t *testing.T) {
	for _, line := range []string{
		"in 1h|day trip", "in 20m|second coat", "in 1 hour 30 minutes|tea", "every day at 8|2 pills", "at 8|two pills", "every day at 7|morning run",
		"every 2h|Monday report", "every 2h on monday|report", "at 9 monday|call Bo", "at 9 pm tomorrow|call Bo", "every 2 days at 9|water", "daily at 9 and 17|feed",
		"in 20m|at the shop", "0 9 * * 1|5 things", "at 9 in the evening|read", "every 2 months at 9 pay|",
		"weekdays at 7am and weekends at 9am|wake me", "daily at 7 except sundays wake me|", "weekdays at 7 and 9ish on weekends wake me|",
	} {
		text := strings.TrimSpace(strings.Replace(line, "|", " ", 1))
		if when, task := schedule.Split(text); when+"|"+task != line {
			t.Errorf("Split = %s|%s, want %s", when, task, line)
		}
	}
}
