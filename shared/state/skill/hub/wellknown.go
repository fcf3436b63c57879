package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"

	"talaria/shared/config"
	"talaria/shared/state/skill"
)

type listing struct {
	Name  string   `json:"name"`
	Files []string `json:"files"`
}

// openIndex reads a site's index, in which each skill's files lie in a folder beside it. With only, just that skill is taken.
func (h Hub) openIndex(ctx context.Context, address *url.URL, only string) (func(func(Found) error) error, error) {
	const maxListed = 5000
	data, err := h.get(ctx, address.String(), "")
	if err != nil {
		return nil, err
	}
	var index struct {
		Skills []listing `json:"skills"`
	}
	if err := json.Unmarshal([]byte(config.DecodeText(data)), &index); err != nil || len(index.Skills) > maxListed {
		return nil, fmt.Errorf("%s is not a JSON index of at most %d skills", address.Redacted(), maxListed)
	}
	return func(visit func(Found) error) error {
		for _, listed := range index.Skills {
			if only != "" && listed.Name != only {
				continue
			}
			if err := visit(h.download(ctx, address, listed)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (h Hub) download(ctx context.Context, index *url.URL, listed listing) Found {
	found := Found{Path: listed.Name, Files: skill.Files{skill.MainFile: nil}}
	for _, name := range listed.Files {
		found.Files[name] = nil
	}
	if !fs.ValidPath(listed.Name) {
		found.Problem = fmt.Errorf("%.100q is not a plain name", listed.Name)
	}
	for _, name := range found.Files.Paths() {
		// Checked each time round, so that neither a path nor the sizes can get out of hand.
		if found.Problem == nil {
			found.Problem = found.Files.Check()
		}
		if found.Problem == nil {
			found.Files[name], found.Problem = h.get(ctx, index.JoinPath("..", listed.Name, name).String(), "")
		}
	}
	return found
}
