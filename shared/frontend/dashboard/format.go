package dashboard

import (
	"cmp"
	"fmt"
	"time"

	"talaria/shared/model"
	"talaria/shared/state/spend"
)

// when shows a time in the person's zone.
func (v *visit) when(at time.Time) string {
	if at.IsZero() {
		return "–"
	}
	if v.zone == nil {
		zone, _ := v.Jobs.Zone(v.r.Context(), v.token.Holder.Person) // UTC will do if it cannot be read.
		v.zone = cmp.Or(zone, time.UTC)
	}
	return at.In(v.zone).Format("2 Jan 2006, 15:04")
}

// withUsage adds the usage to a text, if there was any.
func withUsage(text string, usage model.Usage) string {
	if used := describeUsage(usage); used != "" {
		return text + " · " + used
	}
	return text
}

func describeUsage(usage model.Usage) string {
	if usage.Prompt()+usage.Output == 0 {
		return ""
	}
	text := fmt.Sprintf("%d in, %d out", usage.Prompt(), usage.Output)
	if usage.CacheRead > 0 {
		text += fmt.Sprintf(", %d cached", usage.CacheRead)
	}
	if !usage.Priced {
		return text + " · price unknown"
	}
	if usage.Assumed {
		return text + " · up to " + spend.USD(usage.MicroUSD)
	}
	return text + " · " + spend.USD(usage.MicroUSD)
}

func describeSpan(millis int64) string {
	span := time.Duration(millis) * time.Millisecond
	if span > time.Second {
		span = span.Round(100 * time.Millisecond)
	}
	return span.String()
}
