package recall

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// stopWords carry a question's form and not its subject.
const stopWords = " a about after all also am an and any are as at be been before being both but by can could did do does doing " +
	"during each for from had has have having he her here hers him his how i if in into is it its just kind me mention mentioned more most my no nor not " +
	"of on or other our out over own said say she should so some such tell than that the their them then there these they this those " +
	"to told too type up us very was we were what when where which while who whom whose why will with would you your "

// irregularForms are words that the stemmer does not join. A question asks "did she buy", and the answer says "bought".
// "Ate" is left out, because its stem is "at".
const irregularForms = "become became,begin began begun,blow blew blown,break broke broken,bring brought,build built,buy bought,catch caught," +
	"choose chose chosen,come came,deal dealt,dig dug,draw drew drawn,drink drank drunk,drive drove driven,eat eaten,fall fell fallen,feed fed," +
	"feel felt,fight fought,find found,fly flew flown,forget forgot forgotten,freeze froze frozen,get got gotten,give gave given,go went gone," +
	"grow grew grown,hang hung,hear heard,hide hid hidden,hold held,keep kept,know knew known,lead led,learn learnt,leave left,lend lent,lose lost," +
	"make made,mean meant,meet met,pay paid,ride rode ridden,run ran,see saw seen,seek sought,sell sold,send sent,shoot shot,sing sang sung,sit sat," +
	"sleep slept,speak spoke spoken,spend spent,stand stood,steal stole stolen,stick stuck,swim swam swum,take took taken,teach taught,think thought," +
	"throw threw thrown,understand understood,wake woke woken,wear wore worn,win won,write wrote written," +
	"child children,foot feet,man men,mouse mice,person people,tooth teeth,woman women"

func isStopWord(word string) bool { return strings.Contains(stopWords, " "+word+" ") }

// otherForms are those of an irregular word.
func otherForms(word string) []string {
	for group := range strings.SplitSeq(irregularForms, ",") {
		if !strings.Contains(group, word) {
			continue
		}
		if forms := strings.Fields(group); slices.Contains(forms, word) {
			return slices.DeleteFunc(forms, func(form string) bool { return form == word })
		}
	}
	return nil
}

// A session's date is indexed as dateLayout, of which a query names either end, or both.
const (
	dateLayout  = "2 January 2006"
	dayLayout   = "2 January"
	monthLayout = "January 2006"
)

var ordinal = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b(?: of)?`)

// datesIn finds the days and months that a query names, spelled as the index has them.
func datesIn(text string) (dates []string) {
	words := tokens(ordinal.ReplaceAllString(text, "$1"))
	for i := range words {
		for _, layout := range []string{"2006 01 02", "2 M 2006", "M 2 2006", "2 M", "M 2", "M 2006"} {
			candidate := strings.Join(words[i:min(i+len(strings.Fields(layout)), len(words))], " ")
			for _, month := range []string{"January", "Jan"} {
				date, err := time.Parse(strings.Replace(layout, "M", month, 1), candidate)
				if err == nil && layout != "M 2006" {
					dates = append(dates, date.Format(dayLayout))
				}
				if err == nil && date.Year() > 0 {
					dates = append(dates, date.Format(monthLayout))
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(dates)))
}
