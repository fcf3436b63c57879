// Package transfer moves an agent in and out as plain files, in the layout of a Hermes home.
//
// Importing reads that layout, whoever wrote it. An export also has a talaria/
// folder with every stored record, from which an import restores all the rest.
package transfer

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Report says what an import took, and what it left and why.
type Report struct {
	Agent string `json:"agent"`
	// Imported counts, by kind, what was not there already.
	Imported map[string]int `json:"imported"`
	Skipped  []Skip         `json:"skipped"`
	// Notes are about things that were imported but work differently here.
	Notes []string `json:"notes"`
}

// Skip is something that was left out.
type Skip struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

func newReport(agent string) *Report {
	return &Report{Agent: agent, Imported: map[string]int{}, Skipped: []Skip{}, Notes: []string{}}
}

func (r *Report) count(kind string, n int) {
	if n > 0 {
		r.Imported[kind] += n
	}
}

func (r *Report) skip(what, why string) { r.Skipped = append(r.Skipped, Skip{what, why}) }

func (r *Report) String() string {
	lines := []string{"Agent " + r.Agent + ":"}
	for _, kind := range slices.Sorted(maps.Keys(r.Imported)) {
		lines = append(lines, fmt.Sprintf("  imported %s: %d", kind, r.Imported[kind]))
	}
	if len(r.Imported) == 0 {
		lines = append(lines, "  nothing new")
	}
	// Many things are skipped for one reason, and then share a line.
	var reasons []string
	skipped := map[string][]string{}
	for _, skip := range r.Skipped {
		if skipped[skip.Why] == nil {
			reasons = append(reasons, skip.Why)
		}
		skipped[skip.Why] = append(skipped[skip.Why], skip.What)
	}
	for _, why := range reasons {
		lines = append(lines, fmt.Sprintf("  skipped %s: %s", strings.Join(skipped[why], ", "), why))
	}
	for _, note := range r.Notes {
		lines = append(lines, "  note: "+note)
	}
	return strings.Join(lines, "\n")
}
