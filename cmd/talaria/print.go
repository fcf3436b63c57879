package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"talaria/shared/channel/console"
)

// printJSON writes one value.
func (e *environment) printJSON(value any) error {
	encoder := json.NewEncoder(e.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// show writes value as JSON under --json, and text otherwise.
func (e *environment) show(value any, text string) error {
	if e.json {
		return e.printJSON(value)
	}
	_, err := fmt.Fprintln(e.out, strings.TrimSuffix(text, "\n"))
	return err
}

// printList writes items as a JSON array under --json, and as a table otherwise.
func printList[T any](e *environment, items []T, header []string, row func(T) []string) error {
	if e.json {
		return e.printJSON(append([]T{}, items...))
	}
	table := tabwriter.NewWriter(e.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(header, "\t"))
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			// Control characters in stored text would break the columns or steer the terminal.
			cells[i] = strings.Join(strings.FieldsFunc(cell, unicode.IsControl), " ")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func shortTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// progressBar redraws one line on a terminal, and writes a line for each twentieth of the way to anything else.
func (e *environment) progressBar(done, total int, failure string) {
	const width = 20
	start, end := "", "\n"
	if _, ok := terminalOf(e.errOut); ok {
		if start = "\r\x1b[K"; done < total {
			end = ""
		}
	}
	if failure != "" {
		fmt.Fprintln(e.errOut, start+console.Printable(failure))
	}
	if filled := width * done / total; start != "" || done == 0 || filled != width*(done-1)/total {
		fmt.Fprintf(e.errOut, "%s[%-*s] %d/%d%s", start, width, strings.Repeat("#", filled), done, total, end)
	}
}
