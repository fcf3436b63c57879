package schedule

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	day = 24 * time.Hour

	clockPattern   = `(\d{1,2})(?:[:.h](\d\d)(?::00)?|h)?(am|pm)?`
	monthPattern   = `(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?`
	weekdayPattern = `((?:sun|mon|tue|wed|thu|fri|sat)(?:s|r|rs|nes|ur)?(?:day)?)`
	ordinalSuffix  = `(?:st|nd|rd|th)`
)

// phrase is a schedule in words, such as "mon, wed and fri at noon".
type phrase struct {
	// times are counted from midnight. One that is a day or more is in the night that follows.
	times               []time.Duration
	weekdays, monthDays []int
	month, year         int
	// nth picks one of a month's days, or weekdays, in cron's notation: #1 to #5, or l for the last.
	nth string
	// repeats and once are set by words that say so. So are on, and plural for "mondays".
	repeats, once, on, plural bool
	weekly, monthly, yearly   bool
	// relative means that the day is some months and days from today.
	relative               bool
	monthsAhead, daysAhead int
	// everyDays spaces the runs, as in "every 2 weeks on monday".
	everyDays int
	// step fills the window from its start to its end, as in "every hour from 9 to 17".
	step   time.Duration
	window []time.Duration
	// late makes a bare hour one after noon.
	early, late, night bool
}

// idiom is several words that are read together. Its pattern's groups are counted from 1.
type idiom struct {
	pattern *regexp.Regexp
	read    func(p *phrase, groups []string) bool
}

var idioms = sync.OnceValue(func() []idiom {
	words := func(pattern string) *regexp.Regexp { return regexp.MustCompile(" " + pattern + " ") }
	return []idiom{
		{words(`every (\d{1,4})? ?(m|mins?|minutes?|h|hrs?|hours?)`), (*phrase).readStep},
		{words(`every (\d{1,3}) ?(d|days?|w|weeks?|` + weekdayPattern + `s?)`), (*phrase).readSpacing},
		{words(`in (\d{1,3}|a) ?(d|days?|w|weeks?|months?|years?)`), (*phrase).readAhead},
		{words(`(?:between (\S+) and (\S+)|(?:from )?(\d[\d:.apm]*)-(\d[\d:.apm]*))`), (*phrase).readWindow},
		{words(`(?:on the hour|at :([0-5]\d)|at ([0-5]?\d) (?:minutes )?past(?: the hour)?)`), (*phrase).readMinute},
		{words(`(first|second|third|fourth|last|[1-5]` + ordinalSuffix + `) (?:day|` + weekdayPattern + `|of)`), (*phrase).readNth},
		{words(monthPattern + ` (?:the )?(\d\d?)` + ordinalSuffix + `?(?: (\d{4}))?`), func(p *phrase, g []string) bool { return p.readDate(g[2], g[1], g[3]) }},
		{words(`(\d\d?)` + ordinalSuffix + `? (?:of )?` + monthPattern + `(?: (\d{4}))?`), func(p *phrase, g []string) bool { return p.readDate(g[1], g[2], g[3]) }},
		{words(`on day (\d\d?)`), func(p *phrase, g []string) bool { return p.readDays(g[1] + "th") }},
		{words(monthPattern), func(p *phrase, g []string) bool { return p.readDate("", g[1], "") }},
	}
})

var (
	clockWord   = regexp.MustCompile(`^` + clockPattern + `$`)
	ordinalWord = regexp.MustCompile(`^(\d{1,2})` + ordinalSuffix + `$`)
	// A number that no idiom took counts something that a phrase cannot express.
	strayCount = regexp.MustCompile(` (every|in) \d+ ([a-z]|$)`)
)

func readPhrase(text string) (p phrase, ok bool) {
	text = strings.NewReplacer(" to ", "-", " through ", "-", " thru ", "-", " until ", "-", " till ", "-", " - ", "-", ",", " ", "&", " ", "/", " ").Replace(text)
	text = " " + strings.Join(strings.Fields(text), " ") + " "
	for _, idiom := range idioms() {
		if groups := idiom.pattern.FindStringSubmatch(text); groups != nil {
			if !idiom.read(&p, groups) {
				return p, false
			}
			text = strings.Replace(text, groups[0], " ", 1)
		}
	}
	if strayCount.MatchString(text) {
		return p, false
	}
	var clocks []string
	for word := range strings.FieldsSeq(text) {
		if clockWord.MatchString(word) {
			clocks = append(clocks, word)
		} else if !p.readWord(word) && !p.readDays(word) {
			return p, false
		}
	}
	for _, word := range clocks {
		if hour := number(word); p.early && p.late && hour > 0 && hour <= 12 {
			return p, false // It could be in either half of the day.
		}
		at, ok := p.clock(word)
		if !ok {
			return p, false
		}
		p.times = append(p.times, at)
	}
	return p, true
}

func (p *phrase) readStep(groups []string) bool {
	p.repeats, p.step = true, time.Duration(number(cmp.Or(groups[1], "1")))*unit(groups[2])
	return p.step > 0
}

func (p *phrase) readSpacing(groups []string) bool {
	p.repeats, p.weekly, p.everyDays = true, unit(groups[2]) != day, number(groups[1])
	if p.weekly {
		p.everyDays *= 7
	}
	return p.everyDays > 0 && p.everyDays <= 366 && (groups[3] == "" || p.readDays(groups[3]))
}

func (p *phrase) readAhead(groups []string) bool {
	count := number(strings.Replace(groups[1], "a", "1", 1))
	p.once, p.relative = true, true
	p.daysAhead = count * int(unit(groups[2])/day)
	p.monthsAhead = count * map[byte]int{'m': 1, 'y': 12}[groups[2][0]]
	return p.monthsAhead <= 120
}

func (p *phrase) readWindow(groups []string) bool {
	first, last := groups[1]+groups[3], groups[2]+groups[4]
	from, okFrom := p.clock(first)
	to, okTo := p.clock(last)
	if to < from && !strings.HasSuffix(last, "m") && to+12*time.Hour > from {
		to += 12 * time.Hour // "from 9 to 5"
	} else if strings.HasSuffix(last, "pm") && !strings.HasSuffix(first, "m") && from+12*time.Hour < to {
		from += 12 * time.Hour // "2-5pm"
	}
	p.window = []time.Duration{from, to}
	return okFrom && okTo && from < to
}

func (p *phrase) readMinute(groups []string) bool {
	if p.window == nil {
		p.window = []time.Duration{0, day - time.Minute}
	}
	p.window[0] = p.window[0].Truncate(time.Hour) + time.Duration(number(groups[1]+groups[2]))*time.Minute
	return p.step%time.Hour == 0
}

func (p *phrase) readNth(groups []string) bool {
	place := cmp.Or(map[string]string{"first": "1", "second": "2", "third": "3", "fourth": "4"}[groups[1]], groups[1][:1])
	if groups[2] == "" && place != "l" {
		// "1st of" may go on with a month.
		return p.readDays(place + "th")
	}
	if p.nth = place; place != "l" {
		p.nth = "#" + place
	}
	return groups[2] == "" || p.readDays(groups[2])
}

func (p *phrase) readDate(monthDay, month, year string) bool {
	known := p.month != 0
	p.month, p.year = slices.Index(strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec"), month[:3])+1, number(year)
	return !known && (monthDay == "" || p.readDays(monthDay+"th"))
}

func (p *phrase) readWord(word string) bool {
	switch word {
	case "at", "and", "the", "of", "in":
	case "morning":
		p.early = true
	case "on":
		p.on = true
	case "every", "daily", "everyday", "day", "mornings":
		p.repeats = true
	case "week", "weekly":
		p.repeats, p.weekly = true, true
	case "month", "monthly":
		p.repeats, p.monthly = true, true
	case "year":
		p.repeats, p.yearly = true, true
	case "afternoon", "evening":
		p.late = true
	case "afternoons", "evenings":
		p.repeats, p.late = true, true
	case "night":
		p.late, p.night = true, true
	case "once", "next", "this":
		p.once = true
	case "today":
		p.once, p.relative = true, true
	case "tonight":
		p.once, p.relative, p.late, p.night = true, true, true, true
	case "tomorrow":
		p.once, p.relative, p.daysAhead = true, true, 1
	default:
		return false
	}
	return true
}

func (p *phrase) readDays(word string) bool {
	if nth := ordinalWord.FindStringSubmatch(word); nth != nil {
		p.monthDays = append(p.monthDays, number(nth[1]))
		return number(nth[1]) >= 1 && number(nth[1]) <= 31
	}
	p.plural = p.plural || strings.HasSuffix(word, "days")
	word = cmp.Or(map[string]string{"weekday": "mon-fri", "weekend": "sat-sun"}[strings.TrimSuffix(word, "s")], word)
	from, to, _ := strings.Cut(word, "-")
	first, last := weekday(from), weekday(cmp.Or(to, from))
	if first < 0 || last < 0 {
		return false
	}
	for each := first; each != last; each = (each + 1) % 7 {
		p.weekdays = append(p.weekdays, each)
	}
	p.weekdays = append(p.weekdays, last)
	return true
}

func weekday(word string) int {
	word = strings.TrimRight(word, "s.")
	for each := range 7 {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(time.Weekday(each).String()), word) {
			return each
		}
	}
	return -1
}

func (p *phrase) clock(word string) (time.Duration, bool) {
	parts := clockWord.FindStringSubmatch(word)
	if parts == nil {
		return 0, false
	}
	hour, minute, half := number(parts[1]), number(parts[2]), parts[3]
	if hour > 23 || minute > 59 || half != "" && (hour == 0 || hour > 12) {
		return 0, false
	}
	switch {
	case p.night && half != "pm" && (hour < 5 || hour == 12):
		hour = hour%12 + 24
	case half == "am":
		hour %= 12
	case half == "pm", p.late && hour < 12:
		hour = hour%12 + 12
	}
	return time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute, true
}
