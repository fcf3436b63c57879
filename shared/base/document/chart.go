package document

import (
	"archive/zip"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// chartText gives a chart's titles, and a line for each series with the values that the file keeps for drawing it.
func chartText(archive *zip.Reader, part string) string {
	var text strings.Builder
	err := each(archive, part, "chartSpace", func(space node) bool {
		var titles []string
		for _, title := range space.all("title") {
			titles = append(titles, cmp.Or(title.textOf("t"), title.textOf("v")))
		}
		titles = slices.DeleteFunc(titles, func(title string) bool { return title == "" })
		text.WriteString(strings.TrimSpace("[Chart] "+strings.Join(titles, " / ")) + "\n")
		for i, series := range space.all("ser") {
			labels, values := points(cmp.Or(series.find("cat"), series.find("xVal"))), points(cmp.Or(series.find("val"), series.find("yVal")))
			var pairs []string
			for at, value := range values {
				if value != "" && at < len(labels) && labels[at] != "" {
					pairs = append(pairs, labels[at]+" = "+value)
				} else if value != "" {
					pairs = append(pairs, value)
				}
			}
			fmt.Fprintf(&text, "%s: %s\n", cmp.Or(series.find("tx").textOf("v"), fmt.Sprint("Series ", i+1)), strings.Join(pairs, "; "))
		}
		return false
	})
	if err != nil {
		return "[A chart could not be read.]\n"
	}
	return text.String()
}

// points puts each value at its own index, since those that are missing are left out of the file.
func points(source *node) (values []string) {
	const maxPoints = 100_000
	format := source.textOf("formatCode")
	for _, point := range source.all("pt") {
		at, err := strconv.Atoi(point.attr("idx"))
		if err != nil || at < 0 || at >= maxPoints {
			continue
		}
		value := point.textOf("v")
		if number, err := strconv.ParseFloat(value, 64); err == nil && format != "" {
			value = formatNumber(number, format, false)
		}
		values = append(values, make([]string, max(at+1-len(values), 0))...)
		values[at] = cmp.Or(values[at], value)
	}
	return values
}

// diagramText gives the words of a SmartArt diagram.
func diagramText(archive *zip.Reader, part string) string {
	var text strings.Builder
	err := each(archive, part, "p", func(paragraph node) bool {
		if words := paragraph.textOf("t"); words != "" {
			text.WriteString(words + "\n")
		}
		return text.Len() <= maxText
	})
	if err != nil {
		return "[A diagram could not be read.]\n"
	}
	return text.String()
}
