package skill

import (
	"context"
	"errors"
	"maps"
	"strings"
)

// Verdict is the result of checking one version, or a stored file that belongs to none.
type Verdict struct {
	Name    string `json:"name"`
	Scope   string `json:"scope"`
	Version int    `json:"version,omitempty"`
	OK      bool   `json:"ok"`
	Problem string `json:"problem,omitempty"`
}

// Verify checks every version of every skill, and looks for files that no manifest accounts for.
func (s *Store) Verify(ctx context.Context) ([]Verdict, error) {
	skills, err := s.Records(ctx, "")
	if err != nil {
		return nil, err
	}
	var verdicts []Verdict
	known := map[string]bool{}
	for _, k := range skills {
		history, err := s.History(ctx, k)
		if err != nil {
			return nil, err
		}
		for _, version := range history {
			loaded, err := s.Open(ctx, k, version.Ref)
			verdict, dir := Verdict{Name: k.Name, Scope: k.Scope, Version: version.Number, OK: err == nil}, s.blobDir(k, version.Ref)
			if err != nil && !errors.Is(err, ErrTampered) {
				return nil, err
			}
			if err != nil {
				verdict.Problem, known[dir] = err.Error(), true
			}
			for _, name := range append(loaded.Files.Paths(), ManifestFile) {
				known[dir+name] = true
			}
			verdicts = append(verdicts, verdict)
		}
	}
	strays, err := s.strays(ctx, known)
	return append(verdicts, strays...), err
}

func (s *Store) strays(ctx context.Context, known map[string]bool) ([]Verdict, error) {
	blobs, err := s.Store.Blobs.List(ctx, s.blobRoot())
	if err != nil {
		return nil, err
	}
	var verdicts []Verdict
	for _, blob := range blobs {
		parts := append(strings.SplitN(strings.TrimPrefix(blob.Name, s.blobRoot()), "/", 4), "", "")
		dir := s.blobRoot() + strings.Join(parts[:3], "/") + "/"
		if known[blob.Name] || known[dir] {
			continue
		}
		if abandoned, err := s.abandoned(ctx, dir, strings.TrimPrefix(blob.Name, dir)); err != nil {
			return nil, err
		} else if !abandoned {
			verdicts = append(verdicts, Verdict{Scope: parts[0], Name: parts[1], Problem: blob.Name + " is in no version that Talaria stored, and is not loaded"})
		}
	}
	return verdicts, nil
}

// VerifyExport checks an exported folder, ManifestFile included, against this agent's keys.
func (s *Store) VerifyExport(ctx context.Context, exported Files) (Manifest, error) {
	trusted, err := s.trustedKeys(ctx)
	if err != nil {
		return Manifest{}, err
	}
	manifest, err := unseal(exported[ManifestFile], trusted)
	if err != nil {
		return manifest, err
	}
	files := maps.Clone(exported)
	delete(files, ManifestFile)
	return manifest, manifest.matches(files)
}
