package schedule_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/app/scheduler"
	"talaria/shared/config"
	"talaria/shared/state/schedule"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

// runLog keeps runs out of the table, where a year of them would expire and slow each sweep.
type runLog struct {
	store.Table
	mu      sync.Mutex
	runs    map[string][]schedule.Run
	reports int
}

func (l *runLog) Commit(ctx context.Context, writes ...store.Write) error {
	kind := func(w store.Write) string { _, kind, _ := w.Item.Split(); return kind }
	if err := l.Table.Commit(ctx, slices.DeleteFunc(slices.Clone(writes), func(w store.Write) bool { return kind(w) != schedule.RecordKind })...); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range writes {
		if run, _ := store.Decode[schedule.Run](w.Item.Data); kind(w) == "runs" {
			l.runs[run.Job] = append(l.runs[run.Job], run)
		} else if kind(w) == "conversation" {
			l.reports++
		}
	}
	return nil
}

// simulate loses a tenth of the timers and doubles another, and sweeps each quarter of an hour.
func simulate(t *testing.T, schedules []string, count int, span time.Duration) ([]schedule.Job, *runLog) {
	zones := []string{
		"UTC", "Europe/Madrid", "America/Denver", "Asia/Tokyo", "Australia/Lord_Howe",
		"Asia/Kathmandu", "America/Santiago", "Pacific/Auckland", "Africa/Cairo", "America/St_Johns",
	}
	time.Sleep(time.Until(time.Date(2027, 1, 1, 0, 0, 30, 0, time.UTC)))
	mem := inmemory.New()
	log := &runLog{Table: mem.Table, runs: map[string][]schedule.Run{}}
	mem.Table = log
	jobs := schedule.Starter("main", mem.Store)
	jobs.Config, jobs.Platforms = &config.Config{Settings: config.Defaults()}, []string{"telegram"}
	var made []schedule.Job
	for i := range count {
		draft := schedule.Draft{Schedule: &schedules[i/10%len(schedules)], Zone: &zones[i%10], Prompt: new("Hi"), NoAgent: new(true), Deliver: new("telegram:1")}
		job, err := jobs.Compose(t.Context(), schedule.Terminal(), fmt.Sprint(i), draft)
		must(t, err)
		job, err = jobs.Create(t.Context(), job)
		must(t, err)
		made = append(made, job)
	}
	dispatch, dice := scheduler.New(mem.Store, slog.New(slog.DiscardHandler)), rand.New(rand.NewPCG(4, 4))
	for sweep, end := time.Now().Add(7*time.Minute), time.Now().Add(span); sweep.Before(end); mem.TakeDoorbells() {
		next, ok := mem.NextTimer()
		if !ok || next.After(sweep) {
			time.Sleep(time.Until(sweep))
			must(t, dispatch.Sweep(t.Context()))
			sweep = sweep.Add(15 * time.Minute)
			continue
		}
		time.Sleep(time.Until(next))
		var copies sync.WaitGroup
		for _, alarm := range mem.TakeAlarms(time.Now()) {
			for range []int{0, 2, 1, 1, 1, 1, 1, 1, 1, 1}[dice.IntN(10)] {
				copies.Go(func() {
					if err := dispatch.Alarm(t.Context(), alarm); err != nil {
						t.Error(err)
					}
				})
			}
		}
		copies.Wait()
	}
	must(t, dispatch.Sweep(t.Context()))
	return made, log
}

func TestAYearOfLostAndDoubledTimersRunsEachInstantOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		daily := []string{"30 2 * * *", "30 1 * * *", "0 0 * * *", "every 1d"}
		slower := []string{"weekdays at 9:30am", "0 8 * * 7", "0 12 31 * *", "every 2 weeks", "sat at 23:45", "every 3d"}
		jobs, log := simulate(t, append(daily, slower...), 100, 365*24*time.Hour)
		total, late := 0, 0
		for _, job := range jobs {
			var got []time.Time
			for _, run := range log.runs[job.ID] {
				if got = append(got, run.Due); run.Late {
					late++
				}
				if run.Status != schedule.OK || run.Started.Sub(run.Due) > 15*time.Minute {
					t.Errorf("%s in %s: %+v", job.When.Display, job.When.Zone, run)
				}
			}
			want := slices.DeleteFunc(job.When.Upcoming(job.Created, 400), time.Now().Before)
			if !slices.EqualFunc(got, want, time.Time.Equal) || slices.Contains(daily, job.When.Display) && (len(got) < 364 || len(got) > 365) {
				t.Errorf("%s in %s ran %d times, want %d", job.When.Display, job.When.Zone, len(got), len(want))
			}
			total += len(got)
		}
		t.Logf("%d runs, %d of them late", total, late)
		if log.reports != total || late < total/20 {
			t.Errorf("%d reports for %d runs, of which the sweep rescued %d", log.reports, total, late)
		}
	})
}

func TestFastJobsRunOrRecordEachInstant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jobs, log := simulate(t, []string{"every 5m", "*/10 * * * *"}, 20, 2*24*time.Hour)
		for _, job := range jobs {
			instants, missed := job.When.Upcoming(job.Created, 600), 0
			for _, run := range log.runs[job.ID] {
				if !run.Due.Equal(instants[0]) || run.Missed > 2 {
					t.Fatalf("%s: %+v, want an entry for %s", job.When.Display, run, instants[0])
				}
				if run.Status == schedule.Missed {
					instants, missed = instants[run.Missed:], missed+run.Missed
				} else {
					instants = instants[1:]
				}
			}
			if missed == 0 || !instants[0].After(time.Now()) {
				t.Errorf("%s: %d recorded as missed, and no entry for %s", job.When.Display, missed, instants[0])
			}
		}
	})
}
