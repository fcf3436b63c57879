package llm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/config"
)

// Lend returns variables that give another agent the default model, wherever its address and keys were set.
func (s *Service) Lend() (config.Env, error) {
	r, err := s.resolve(config.ModelChoice{})
	if err != nil {
		return nil, err
	}
	presets := Presets()
	at := slices.IndexFunc(presets, func(p Preset) bool { return p.ID == r.ID })
	if at < 0 {
		at = slices.IndexFunc(presets, func(p Preset) bool { return p.ID == "custom" })
		r.name = "custom:" + r.Model
	}
	as := presets[at]
	if r.mode != cmp.Or(as.mode, chatMode) || len(r.headers) > 0 || r.extraBody != nil || as.URLVariable == "" && r.BaseURL != as.BaseURL {
		return nil, fmt.Errorf("%s needs settings of config.yaml that cannot be lent; create the agent without --lend-key, and set its model with --agent", r.Model)
	}
	lent := config.Env{"TALARIA_MODEL": r.name}
	if len(r.successors) > 0 {
		lent["TALARIA_MODEL"] = r.ID // Nobody chose the model, so it may give way to its successor there too.
	}
	if r.mode == bedrockMode {
		lent[BedrockVariable] = "true"
	}
	if r.BaseURL != as.BaseURL {
		lent[as.URLVariable] = r.BaseURL
	}
	if len(r.keys) > 0 && len(as.Keys) > 0 {
		lent[as.Keys[0]] = strings.Join(r.keys, ",")
	}
	return lent, nil
}
