package llm

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"talaria/shared/base/clip"
	"talaria/shared/base/guard"
	"talaria/shared/model"
)

// kind is what a failure calls for.
type kind int

const (
	passing kind = iota
	rateLimit
	badKey
	noCredit
	lowCredit // The balance covers only a shorter answer.
	overflow
	capTooHigh
	noRoomForOutput // The input fits the window, but not along with the output cap.
	overAllowance   // The request alone is more than the plan allows in a minute.
	tooLarge
	noTools
	noModel
	invalid
	unreachable
	filtered
	empty
	callAsText
)

// leastOutput is the smallest cap worth retrying with; below it, compressing serves better.
const leastOutput = 512

type failure struct {
	kind kind
	err  error
	// text is the provider's code and message, in lower case.
	text string
	wait time.Duration
	// number is the window of an overflow, the tokens that a low balance covers, or a plan's allowance.
	number int
	// requested is what the request counted against that allowance.
	requested int
	// limits are the output caps that a refusal may be naming.
	limits []int
}

var (
	digitGroups = regexp.MustCompile(`(\d),(\d{3})`)
	numbers     = regexp.MustCompile(`(?:^|[\s(\[=>])(\d{2,9})\b`)
	affordable  = regexp.MustCompile(`(?:afford|covers?|enough for)\D{0,20}(\d+)`)
	namedWait   = regexp.MustCompile(`(?:again|retry) (?:in|after) ((?:[\d.]+ ?(?:ms|h|m|s))+)`)
	namedWindow = regexp.MustCompile(`(?:limit|maximum|context (?:length|window|size))[a-z ]{0,25}[ :(=]+(\d{3,9})\b|(\d{3,9})(?: tokens?)? (?:maximum|limit)`)
	allowance   = regexp.MustCompile(`limit (\d+), requested (\d+)`)
	modelGone   = regexp.MustCompile(`model_(?:not_found|not_supported|decommissioned)|model (?:does )?not exist|(?:invalid|unknown|not a valid) model\b|` +
		`model identifier is invalid|end of its life|model \S+ (?:has been|is|was) (?:decommissioned|deprecated|retired)`)
	exceeded     = regexp.MustCompile(`> (\d{3,9})`)
	inputPlusCap = regexp.MustCompile(`(\d+) \+ \d+ >|\((\d+) (?:in the messages|of text input)|(\d+) input tokens`)
	tooLong      = regexp.MustCompile(`context.(?:length|window|size|limit)|too long|too many (?:input )?tokens|(?:prompt|input) (?:has|token|is too|length|too|exceeds)|reduce the length|token limit|maximum prompt`)
	outputCap    = regexp.MustCompile(`max_(?:completion_|output_|new_)?tokens|max(?:output)?tokens|maximum tokens you requested|output tokens`)
)

func (f failure) mentions(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(f.text, phrase) })
}

func classify(err error) failure {
	f := failure{err: err}
	refusal, fromProvider := errors.AsType[*model.APIError](err)
	switch {
	case fromProvider:
		f.text = strings.ToLower(refusal.Code + " " + clip.Prefix(refusal.Message, 2000))
		f.text = digitGroups.ReplaceAllString(digitGroups.ReplaceAllString(f.text, "$1$2"), "$1$2")
		f.wait = refusal.RetryAfter
		if match := namedWait.FindStringSubmatch(f.text); match != nil && f.wait == 0 {
			f.wait, _ = time.ParseDuration(strings.ReplaceAll(match[1], " ", ""))
		}
		f.kind = f.sort(refusal.Status)
	case errors.Is(err, errEmpty):
		f.kind = empty
	case errors.Is(err, errCallAsText):
		f.kind = callAsText
	case errors.Is(err, errFiltered):
		f.kind = filtered
	case errors.Is(err, model.ErrNotAnAPI), errors.Is(err, guard.ErrBlocked),
		errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(*tls.CertificateVerificationError)):
		f.kind = unreachable
	}
	return f
}

// sort goes from the surest signs to the weakest: throttling and billing errors also speak of tokens and limits.
func (f *failure) sort(status int) kind {
	switch {
	case f.mentions("tool_use_failed", "output_parse_failed"): // Groq could not parse what its model wrote.
		return passing
	case status == http.StatusRequestEntityTooLarge && allowance.MatchString(f.text):
		match := allowance.FindStringSubmatch(f.text)
		f.number, _ = strconv.Atoi(match[1])
		f.requested, _ = strconv.Atoi(match[2])
		return overAllowance
	case refusesTools.MatchString(f.text):
		return noTools
	case status == http.StatusPaymentRequired && f.wait > 0:
		return rateLimit
	case status == http.StatusPaymentRequired && affordable.MatchString(f.text):
		f.number = firstNumber(affordable, f.text)
		return lowCredit
	case status == http.StatusPaymentRequired, f.mentions("insufficient_quota", "credit_balance", "credit balance", "spend_limit", "spend limit",
		"usage_limit_exceeded", "api usage limits", "billing_error", "insufficient balance", "insufficient credit", "out of credit"):
		return noCredit
	case status == http.StatusTooManyRequests, f.mentions("throttl", "slow down", "slow_down"),
		status != http.StatusRequestEntityTooLarge && f.mentions("rate_limit", "rate limit", "please wait before"):
		return rateLimit
	case f.mentions("moderation", "flagged", "content_filter", "content_policy"):
		return filtered
	case status == http.StatusUnauthorized, status == http.StatusForbidden, f.mentions("api key not valid", "invalid_api_key", "authentication_error"):
		return badKey
	}
	if size, ok := f.sortBySize(status); ok {
		return size
	}
	switch {
	case status == http.StatusRequestEntityTooLarge:
		return tooLarge
	case status == http.StatusNotFound, status == http.StatusGone, status < 500 && modelGone.MatchString(f.text):
		return noModel
	case status >= 300 && status < 400:
		return unreachable
	case f.mentions("invalid_request", "image input"):
		return invalid
	case status == 0, status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusFailedDependency:
		return passing
	default:
		return invalid
	}
}

func (f *failure) sortBySize(status int) (kind, bool) {
	long := tooLong.MatchString(f.text) && !f.mentions("image exceeds", "string too long", "took too long") &&
		(!outputCap.MatchString(f.text) || f.mentions("context", "prompt", "input"))
	if status >= 500 && !f.mentions("context length", "context size", "context window") {
		return 0, false
	}
	window, input := cmp.Or(firstNumber(exceeded, f.text), firstNumber(namedWindow, f.text)), firstNumber(inputPlusCap, f.text)
	switch {
	case long && input > 0 && window-input >= max(leastOutput, window/50):
		// A little is held back, since some counts leave out the tools.
		f.limits = []int{(window - input) * 9 / 10}
		return noRoomForOutput, true
	case long:
		f.number = window
		return overflow, true
	case outputCap.MatchString(f.text) && !f.mentions("unsupported parameter", "not supported"):
		for _, match := range numbers.FindAllStringSubmatch(f.text, -1) {
			if n, _ := strconv.Atoi(match[1]); n >= 64 {
				f.limits = append(f.limits, n)
			}
		}
		return capTooHigh, true
	}
	return 0, false
}

// firstNumber is the number in whichever group of the pattern matched, or zero.
func firstNumber(pattern *regexp.Regexp, text string) int {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(cmp.Or(match[1:]...))
	return n
}
