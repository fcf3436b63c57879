package config_test

import (
	"errors"
	"testing"

	"talaria/shared/config"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

func TestAnEditOfStoredSettingsDoesNotUndoOneMadeMeanwhile(t *testing.T) {
	ctx, st := t.Context(), inmemory.New().Store
	set := func(key, value string) func(*config.Draft) error {
		return func(draft *config.Draft) error { return draft.SetKey(key, value) }
	}
	err := config.EditStored(ctx, st, config.Catalog{}, config.MainAgent, func(draft *config.Draft) error {
		return errors.Join(config.EditStored(ctx, st, config.Catalog{}, config.MainAgent, set("timezone", "Asia/Tokyo")), set("budget.daily_usd", "9")(draft))
	})
	cfg, loadErr := config.NewStored(st).Load(ctx, config.MainAgent)
	if !errors.Is(err, store.ErrConflict) || loadErr != nil || cfg.Timezone != "Asia/Tokyo" {
		t.Errorf("the later edit gave %v, and the settings are %+v, %v", err, cfg, loadErr)
	}
}
