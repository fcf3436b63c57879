package batch

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const checkpointFile = "checkpoint.json"

// Output is a run's folder. Its batch files are the truth about what is done.
type Output struct {
	Dir string

	state   checkpoint
	started time.Time
	places  map[string]place
	totals  Statistics
}

type checkpoint struct {
	ID string `json:"id"`
	// Completed is for people and scripts to read.
	Completed []int `json:"completed_prompts"`
	// Failures counts the failed attempts at each prompt.
	Failures map[string]int `json:"failures"`
}

// place is where a record is, so that records need not be held in memory.
type place struct {
	file           string
	index          int
	offset, length int64
	dropped        bool
}

// Statistics sums up a run.
type Statistics struct {
	RunName   string `json:"run_name"`
	Prompts   int    `json:"total_prompts"`
	Completed int    `json:"completed"`
	Partial   int    `json:"partial"`
	Failed    int    `json:"failed"`
	// Dropped counts the records that were kept out of trajectories.jsonl for calling tools that do not exist.
	Dropped  int                  `json:"dropped"`
	APICalls int                  `json:"api_calls"`
	USD      float64              `json:"cost_usd"`
	Seconds  float64              `json:"duration_seconds"`
	Tools    map[string]ToolStats `json:"tool_statistics"`
}

// OpenOutput makes a run's folder, or reads what it holds if resume is set.
func OpenOutput(dir string, resume bool) (*Output, error) {
	o := &Output{
		Dir: dir, started: time.Now(), places: map[string]place{}, state: checkpoint{ID: rand.Text(), Failures: map[string]int{}},
		totals: Statistics{RunName: filepath.Base(dir), Tools: map[string]ToolStats{}},
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	names, err := fs.Glob(os.DirFS(dir), "batch_*.jsonl")
	if err != nil {
		return nil, err
	}
	saved, err := os.ReadFile(filepath.Join(dir, checkpointFile))
	if !resume && (err == nil || len(names) > 0) {
		return nil, fmt.Errorf("%s holds a run already; add --resume, or choose another --run-name", dir)
	}
	if err == nil {
		err = json.Unmarshal(saved, &o.state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) || o.state.Failures == nil || strings.Contains(o.state.ID, "/") {
		return nil, fmt.Errorf("%s in %s cannot be read; delete it, and the finished prompts will still count", checkpointFile, dir)
	}
	for _, name := range names {
		if err := o.scan(name); err != nil {
			return nil, err
		}
	}
	return o, o.replace(checkpointFile, Line(o.state))
}

// scan cuts off a last line that a crash left unfinished.
func (o *Output) scan(name string) error {
	file, err := os.OpenFile(filepath.Join(o.Dir, name), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines, offset := bufio.NewReader(file), int64(0); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return file.Truncate(offset)
		}
		if err != nil {
			return err
		}
		var record Record
		if json.Unmarshal(line, &record) == nil && record.Metadata.PromptID != "" {
			o.note(record, place{file: name, offset: offset, length: int64(len(line))})
		}
		offset += int64(len(line))
	}
}

func (o *Output) has(prompt Prompt) bool { return o.places[prompt.ID].file != "" }

func (o *Output) note(record Record, at place) {
	at.index, at.dropped = record.PromptIndex, record.Metadata.InventedTools > 0
	o.places[record.Metadata.PromptID] = at
	switch {
	case at.dropped:
		o.totals.Dropped++
	case record.Completed:
		o.totals.Completed++
	default:
		o.totals.Partial++
	}
	o.totals.APICalls += record.APICalls
	o.totals.USD += record.Metadata.USD
	for name, stats := range record.ToolStats {
		sum := o.totals.Tools[name]
		o.totals.Tools[name] = ToolStats{sum.Count + stats.Count, sum.Success + stats.Success, sum.Failure + stats.Failure}
	}
}

func (o *Output) add(record Record) error {
	if record.Metadata.Error != "" {
		o.state.Failures[record.Metadata.PromptID]++
		_, err := o.appendLine("failed_trajectories.jsonl", Line(record))
		return errors.Join(err, o.replace(checkpointFile, Line(o.state)))
	}
	at, err := o.appendLine(fmt.Sprintf("batch_%d.jsonl", record.Metadata.BatchNum), Line(record))
	if err == nil {
		o.note(record, at)
	}
	return err
}

func (o *Output) appendLine(name string, line []byte) (place, error) {
	file, err := os.OpenFile(filepath.Join(o.Dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return place{}, err
	}
	offset, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = file.Write(line)
	}
	return place{file: name, offset: offset, length: int64(len(line))}, errors.Join(err, file.Close())
}

func (o *Output) replace(name string, data []byte) error {
	path := filepath.Join(o.Dir, name)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// merge writes the files that are derived from the batch files.
func (o *Output) merge(prompts, failed int) (Statistics, error) {
	o.totals.Prompts, o.totals.Failed, o.totals.Seconds = prompts, failed, time.Since(o.started).Seconds()
	merged, err := os.OpenFile(filepath.Join(o.Dir, "trajectories.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return o.totals, err
	}
	o.state.Completed = []int{}
	for _, at := range slices.SortedFunc(maps.Values(o.places), func(a, b place) int { return cmp.Compare(a.index, b.index) }) {
		if o.state.Completed = append(o.state.Completed, at.index); err == nil && !at.dropped {
			err = o.copyRecord(merged, at)
		}
	}
	return o.totals, errors.Join(err, merged.Close(), o.replace(checkpointFile, Line(o.state)), o.replace("statistics.json", Line(o.totals)))
}

func (o *Output) copyRecord(to io.Writer, at place) error {
	file, err := os.Open(filepath.Join(o.Dir, at.file))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, io.NewSectionReader(file, at.offset, at.length))
	return err
}
