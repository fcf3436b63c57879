package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"talaria/shared/admin"
	"talaria/shared/config"
	"talaria/shared/state/memory"
	"talaria/shared/state/schedule"
	"talaria/shared/state/skill"
)

// Export writes an agent to a new or empty folder.
func Export(ctx context.Context, from *admin.Agent, settings *config.Draft, dir string) (*Report, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty; export to a new folder", dir)
	}
	out, report := &Source{Dir: dir}, newReport(from.Config.Agent)
	for name, text := range map[string]string{"config.yaml": settings.YAML, ".env": settings.DotEnv(), "SOUL.md": settings.Soul} {
		if text == "" {
			continue
		}
		if err := out.write(name, []byte(strings.TrimSuffix(text, "\n")+"\n")); err != nil {
			return nil, err
		}
	}
	// The records come last, so that only a finished export has them.
	for _, step := range []func(context.Context, *admin.Agent, *Report) error{out.writeMemory, out.writeSkills, out.writeJobs, out.writeSessions, out.writeRecords} {
		if err := step(ctx, from, report); err != nil {
			return nil, err
		}
	}
	return report, nil
}

func (s *Source) write(name string, data []byte) error {
	file, err := create(s.path(name))
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (s *Source) writeMemory(ctx context.Context, from *admin.Agent, _ *Report) error {
	snapshot, err := from.Memory.Read(ctx, ownerScope)
	for _, file := range []memory.File{snapshot.Notes, snapshot.User} {
		if err == nil {
			err = s.write("memories/"+file.Target.FileName(), []byte(memory.Format(file.Entries)))
		}
	}
	return err
}

func (s *Source) writeSkills(ctx context.Context, from *admin.Agent, report *Report) error {
	skills, err := from.Skills.List(ctx, ownerScope)
	if err != nil {
		return err
	}
	for _, k := range slices.DeleteFunc(skills, func(k skill.Skill) bool { return k.Author == skill.Bundled }) {
		loaded, err := from.Skills.Open(ctx, k, k.Live)
		if errors.Is(err, skill.ErrTampered) {
			report.skip("the folder of skill "+k.Name, err.Error())
			continue
		}
		if err == nil {
			err = loaded.Export(s.path("skills/" + k.Name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) writeJobs(ctx context.Context, from *admin.Agent, _ *Report) error {
	jobs, err := from.Jobs.List(ctx, schedule.AnyScope)
	if err != nil {
		return err
	}
	records := []hermesJob{}
	for _, job := range jobs {
		records = append(records, asHermesJob(job))
	}
	data, err := json.MarshalIndent(map[string][]hermesJob{"jobs": records}, "", "  ")
	if err != nil {
		return err
	}
	return s.write(jobsFile, data)
}

func (s *Source) writeSessions(ctx context.Context, from *admin.Agent, _ *Report) error {
	file, err := create(s.path(sessionsFile))
	if err != nil {
		return err
	}
	return errors.Join(from.Recall.ExportAll(ctx, ownerScope, file, from.Recall.Export), file.Close())
}
