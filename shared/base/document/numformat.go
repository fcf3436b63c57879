package document

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// builtInFormat returns the code that a format's number stands for. Dates and times need only be told apart.
func builtInFormat(id int) string {
	switch {
	case id == 17:
		return "mmm-yy"
	case id >= 14 && id <= 16, id == 22, id >= 27 && id <= 31, id == 36, id >= 50 && id <= 58:
		return "yyyy-mm-dd"
	case id >= 18 && id <= 21, id >= 32 && id <= 35, id >= 45 && id <= 47:
		return "h:mm:ss"
	}
	return map[int]string{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 37: "#,##0", 38: "#,##0", 39: "#,##0.00", 40: "#,##0.00"}[id]
}

var (
	formatToken = regexp.MustCompile(`(?is)"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|e[+-]|y+|m+|d+|h+|s+|.`)
	// A duration's hours may be in brackets.
	clockToken = regexp.MustCompile(`(?i)^(\[[hms]+\]|h+|s+)$`)
	condition  = regexp.MustCompile(`\[[<>=]`)
)

// formatNumber shows a number as a spreadsheet does with a format code. A whole date or a time is
// written the ISO way whatever the code, since 01/02 means two things.
func formatNumber(number float64, code string, from1904 bool) string {
	tokens := formatToken.FindAllString(code, -1)
	// The section for negative numbers may show them only by their colour, so the first serves for all, with a minus.
	if end := slices.Index(tokens, ";"); end >= 0 {
		tokens = tokens[:end]
	}
	holds := func(wanted ...string) bool {
		return slices.ContainsFunc(tokens, func(token string) bool { return slices.Contains(wanted, strings.ToLower(token)) })
	}
	dated, clocked := holds("y", "yy", "yyyy", "d", "dd", "ddd", "dddd", "mmm", "mmmm", "mmmmm"), slices.ContainsFunc(tokens, clockToken.MatchString)
	const lastDay = 2_958_466
	switch inCalendar := number >= 0 && number < lastDay; {
	case inCalendar && (holds("d", "dd") || dated && clocked):
		return strings.TrimSuffix(dateOf(number, from1904).Format(time.DateTime), " 00:00:00")
	case inCalendar && clocked:
		seconds := int64(number*86400 + 0.5)
		return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	case inCalendar && (dated || holds("m", "mm")):
		return partOfDate(dateOf(number, from1904), tokens)
	case dated, clocked, holds("e+", "e-", "/"), !holds("0", "#", "?", "general"), condition.MatchString(code):
		return general(number)
	case number < 0:
		return "-" + digits(-number, tokens)
	}
	return digits(number, tokens)
}

// general keeps the 15 digits that a spreadsheet does, and so hides the noise of binary fractions.
func general(number float64) string { return strconv.FormatFloat(number, 'g', 15, 64) }

func dateOf(days float64, from1904 bool) time.Time {
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days < 60 {
		days++ // Spreadsheets count a 29 February 1900.
	}
	return time.Unix(epoch.Unix()+int64(days*86400+0.5), 0).UTC()
}

func partOfDate(date time.Time, tokens []string) string {
	layouts := map[string]string{"y": "06", "yy": "06", "yyyy": "2006", "m": "1", "mm": "01", "mmm": "Jan", "mmmm": "January", "mmmmm": "Jan", "ddd": "Mon", "dddd": "Monday"}
	var text strings.Builder
	for _, token := range tokens {
		if layout, ok := layouts[strings.ToLower(token)]; ok {
			text.WriteString(date.Format(layout))
		} else {
			text.WriteString(literal(token))
		}
	}
	return text.String()
}

// literal is what a token shows that is no placeholder.
func literal(token string) string {
	switch token[0] {
	case '"':
		return strings.Trim(token, `"`)
	case '\\':
		return token[1:]
	case '[':
		currency, _, _ := strings.Cut(strings.Trim(token, "[]"), "-")
		if symbol, ok := strings.CutPrefix(currency, "$"); ok {
			return symbol
		}
		return ""
	case '_', '*':
		return ""
	}
	return token
}

func isPlace(token string) bool { return token == "0" || token == "#" || token == "?" }

// digits fills a code's places. Thousands are not parted, which leaves the number one that a program can read,
// and a code that shows only thousands or millions is not followed, which leaves it true.
func digits(number float64, tokens []string) string {
	point := slices.Index(tokens, ".")
	if point < 0 {
		point = len(tokens)
	}
	code := strings.Join(tokens, "\x00")
	if scaledDown.MatchString(code) {
		return general(number)
	}
	if slices.Contains(tokens, "%") {
		number *= 100
	}
	places := len(slices.DeleteFunc(slices.Clone(tokens[point:]), func(token string) bool { return !isPlace(token) }))
	shift := math.Pow10(places)
	exact, _ := strconv.ParseFloat(general(number*shift), 64) // So that 1.005 rounds up, as it does there.
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(math.Round(exact)/shift, 'f', places, 64), ".")
	shown, first := make([]string, len(tokens)), slices.IndexFunc(tokens, isPlace)
	for i, token := range slices.Backward(tokens) {
		source := &whole
		if i > point {
			source = &fraction
		}
		switch {
		case strings.EqualFold(token, "general"):
			shown[i] = general(number)
		case i == point && first > point:
			shown[i] = whole + "."
		case token == ",":
		case !isPlace(token):
			shown[i] = literal(token)
		case *source == "":
			shown[i] = strings.Trim(token, "#?")
		case i == first && i < point:
			shown[i] = whole
		default:
			shown[i], *source = (*source)[len(*source)-1:], (*source)[:len(*source)-1]
		}
	}
	return strings.Join(shown, "")
}

var scaledDown = regexp.MustCompile(`[0#]\x00,($|\x00[^0#?])`)
