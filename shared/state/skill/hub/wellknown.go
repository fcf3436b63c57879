package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"talaria/shared/config"
	"talaria/shared/state/skill"
)

// listing is a skill in either form of index: one SKILL.md or archive with its digest, or files in a folder beside the index.
type listing struct {
	Name   string   `json:"name"`
	URL    string   `json:"url"`
	Digest string   `json:"digest"`
	Files  []string `json:"files"`
}

func (h Hub) openSite(ctx context.Context, site *url.URL) (each func(func(Found) error) error, failures error) {
	for _, index := range indexPaths {
		each, err := h.openIndex(ctx, site.JoinPath(index), "")
		if err == nil {
			return each, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

// openIndex reads a site's index. With only, just that skill is taken.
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
			download := h.download
			if listed.URL != "" {
				download = h.downloadWhole
			}
			if err := visit(download(ctx, address, listed)); err != nil {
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

// downloadWhole takes nothing that differs from what the index describes.
func (h Hub) downloadWhole(ctx context.Context, index *url.URL, listed listing) Found {
	refused := func(err error) Found { return Found{Path: listed.Name, Problem: err} }
	address, err := index.Parse(listed.URL)
	if err != nil {
		return refused(fmt.Errorf("%.100q is not an address", listed.URL))
	}
	data, err := h.get(ctx, address.String(), "")
	if err != nil {
		return refused(err)
	}
	if digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data)); !strings.EqualFold(digest, listed.Digest) {
		return refused(fmt.Errorf("its digest is %s, but the index gives %.80q, so it was changed or damaged", digest, listed.Digest))
	}
	each, err := openFile(address.Path, data)
	var inside []Found
	if err == nil {
		err = each(func(found Found) error { inside = append(inside, found); return nil })
	}
	if err != nil || len(inside) == 0 {
		return refused(cmp.Or(err, errors.New("its archive holds no SKILL.md")))
	}
	inside[0].Path = listed.Name
	return inside[0]
}
