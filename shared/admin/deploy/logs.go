package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
)

const maxLogLines = 10_000

// Functions names those of a deployment.
func Functions() []string {
	return []string{"webhook", "worker", "scheduler", "review", "sandbox", "api"}
}

// LogLine is one line of a function's log.
type LogLine struct {
	Time     time.Time `json:"time"`
	Function string    `json:"function"`
	Message  string    `json:"message"`
}

// Logs returns the lines of some functions since a time, oldest first.
func (d *Deployment) Logs(ctx context.Context, functions []string, since time.Time) (lines []LogLine, err error) {
	client := cloudwatchlogs.NewFromConfig(d.Target.AWS)
	for _, function := range functions {
		pages := cloudwatchlogs.NewFilterLogEventsPaginator(client, &cloudwatchlogs.FilterLogEventsInput{
			LogGroupName: new("/aws/lambda/" + d.Target.Stack + "-" + function), StartTime: new(since.UnixMilli()),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, fmt.Errorf("read the log of %s: %w", function, err)
			}
			for _, event := range page.Events {
				lines = append(lines, LogLine{time.UnixMilli(*event.Timestamp), function, strings.TrimSpace(*event.Message)})
			}
			if len(lines) > maxLogLines {
				return nil, fmt.Errorf("there are over %d lines; give a shorter --since, or name one function", maxLogLines)
			}
		}
	}
	slices.SortStableFunc(lines, func(a, b LogLine) int { return a.Time.Compare(b.Time) })
	return lines, nil
}
