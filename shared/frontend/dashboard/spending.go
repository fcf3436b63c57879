package dashboard

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/state/spend"
)

const chartedDays = 30

// bar is a total with its place in a chart, and its size in percent of the largest.
type bar struct {
	spend.Total
	X    int
	Size float64
}

func (b bar) length() string { return strconv.FormatFloat(b.Size, 'f', 1, 64) }

type chart struct {
	Bars []bar
	Peak spend.Total
}

// spending shows a member only the calls that were made for them.
func (v *visit) spending(ctx context.Context) error {
	from, to := v.Ledger.Days(chartedDays)
	entries, err := v.Ledger.Entries(ctx, from, to)
	if err != nil {
		return err
	}
	var caps []string
	dimensions := []string{"model", "purpose"}
	if v.owner() {
		dimensions = append(dimensions, "person", "job")
		if caps, err = v.Ledger.Describe(ctx); err != nil {
			return err
		}
	} else {
		entries = slices.DeleteFunc(entries, func(e spend.Entry) bool { return e.Person != v.token.Holder.Person })
	}
	spent, days := v.Ledger.Group(entries, "day"), make([]spend.Total, chartedDays)
	for i := range days {
		days[i].Key = from.AddDate(0, 0, i).Format(time.DateOnly)
		if at := slices.IndexFunc(spent, func(t spend.Total) bool { return t.Key == days[i].Key }); at >= 0 {
			days[i] = spent[at]
		}
	}
	total := spend.Sum(entries)
	return v.page("spending", "Spending",
		h.Section(h.Class("card"),
			heading(fmt.Sprintf("Models, in the last %d days", chartedDays)),
			h.P(h.Span(h.Class("figure"), g.Text(total.Cost())), space(), aside("Calls: "+strconv.Itoa(total.Calls))),
			g.If(total.Calls > 0, dayChart(newChart(days))),
			g.Map(caps, func(line string) g.Node { return details(g.Text(line)) }),
		),
		g.If(total.Calls > 0, h.Div(h.Class("grid"), g.Map(dimensions, func(by string) g.Node {
			return shareCard(by, newChart(v.Ledger.Group(entries, by)))
		}))),
	)
}

func dayChart(days chart) g.Node {
	label := fmt.Sprintf("Spending by day. The most was %s, on %s.", days.Peak.Cost(), days.Peak.Key)
	return g.Group{
		h.SVG(h.Class("chart"), stretched("300", "100"), h.Role("img"), h.Aria("label", label),
			g.El("g", g.Attr("transform", "translate(1 100) scale(1 -1)"), g.Map(days.Bars, func(b bar) g.Node {
				return g.El("rect", g.Attr("x", strconv.Itoa(b.X)), h.Width("8"), h.Height(b.length()),
					h.TitleEl(g.Textf("%s: %s, calls: %d", b.Key, b.Cost(), b.Calls)),
				)
			})),
		),
		h.P(h.Class("row spread meta"), h.Span(g.Text(days.Bars[0].Key)), h.Span(g.Text(days.Bars[len(days.Bars)-1].Key))),
		details(g.Text("Highest day: " + days.Peak.Cost())),
	}
}

func shareCard(by string, shares chart) g.Node {
	return h.Section(h.Class("card"),
		heading("By "+by),
		g.Map(shares.Bars, func(b bar) g.Node {
			return g.Group{
				h.Div(h.Class("row spread"), h.Span(g.Text(b.Key)), aside(fmt.Sprintf("%s · calls: %d", b.Cost(), b.Calls))),
				track("100", h.Width(b.length())),
			}
		}),
	)
}

// newChart sizes bars by cost, or by calls if nothing has a price.
func newChart(totals []spend.Total) chart {
	size := func(t spend.Total) float64 { return float64(t.Calls) }
	if slices.ContainsFunc(totals, func(t spend.Total) bool { return t.USD > 0 }) {
		size = func(t spend.Total) float64 { return t.USD }
	}
	var c chart
	for _, total := range totals {
		if size(total) > size(c.Peak) {
			c.Peak = total
		}
	}
	for i, total := range totals {
		c.Bars = append(c.Bars, bar{Total: total, X: 10 * i})
		if size(total) > 0 {
			c.Bars[i].Size = 100 * size(total) / size(c.Peak)
		}
	}
	return c
}
