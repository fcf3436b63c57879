package skill

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"talaria/shared/store"
)

const (
	// ManifestFile holds a version's signed manifest, in storage and in an export.
	ManifestFile = ".manifest.json"

	signingContext = "talaria skill manifest\n"
)

// ErrTampered means that stored files are not the ones that were signed.
var ErrTampered = errors.New("failed verification")

// Manifest says what a version holds and where it came from. It names no agent
// or scope, so its signature survives sharing and export.
type Manifest struct {
	Format  int       `json:"format"`
	Name    string    `json:"name"`
	Version int       `json:"version"`
	Created time.Time `json:"created"`
	Provenance
	// Parent is the id of the version that this one was made from.
	Parent string `json:"parent,omitempty"`
	// Files holds each file's SHA-256.
	Files map[string]string `json:"files"`
}

// Provenance is who made a version, and from what.
type Provenance struct {
	Author Author `json:"author"`
	// Origin is a session, or the source that it was installed from.
	Origin string `json:"origin,omitempty"`
	// Taint names the outside content that its session had read.
	Taint string `json:"taint,omitempty"`
}

// Author is the kind of writer.
type Author string

// The authors.
const (
	Person    Author = "person"
	Installed Author = "installed"
	Bundled   Author = "bundled"
	Agent     Author = "agent"
	Review    Author = "review"
	Curator   Author = "curator"
)

// Background reports whether the author writes with nobody watching.
func (a Author) Background() bool { return a == Review || a == Curator }

// signed keeps the manifest as a string, so that the signed bytes are never encoded again.
type signed struct {
	Manifest  string `json:"manifest"`
	Key       string `json:"key"`
	Signature string `json:"signature"`
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func hashes(files Files) map[string]string {
	all := make(map[string]string, len(files))
	for name, data := range files {
		all[name] = hash(data)
	}
	return all
}

// sign returns the content of a ManifestFile. Its hash is the version's id.
func sign(key ed25519.PrivateKey, manifest Manifest) ([]byte, error) {
	body, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	signature := ed25519.Sign(key, append([]byte(signingContext), body...))
	return json.MarshalIndent(signed{string(body), publicKey(key), hex.EncodeToString(signature)}, "", "  ")
}

func publicKey(key ed25519.PrivateKey) string { return hex.EncodeToString(key[ed25519.SeedSize:]) }

// unseal checks a ManifestFile's signature against the trusted keys.
func unseal(data []byte, trusted []string) (Manifest, error) {
	var envelope signed
	var manifest Manifest
	if json.Unmarshal(data, &envelope) != nil || json.Unmarshal([]byte(envelope.Manifest), &manifest) != nil {
		return manifest, fmt.Errorf("%w: the manifest cannot be read", ErrTampered)
	}
	key, _ := hex.DecodeString(envelope.Key) // Bad hex fails the checks below.
	signature, _ := hex.DecodeString(envelope.Signature)
	switch {
	case len(key) != ed25519.PublicKeySize || !ed25519.Verify(key, []byte(signingContext+envelope.Manifest), signature):
		return manifest, fmt.Errorf("%w: the manifest's signature is wrong", ErrTampered)
	case !slices.Contains(trusted, envelope.Key):
		return manifest, fmt.Errorf("%w: it was signed with a key that is not this agent's", ErrTampered)
	case manifest.Format > store.Format:
		return manifest, store.ErrNewerFormat
	}
	return manifest, nil
}

// matches checks that files are exactly those of the manifest.
func (m Manifest) matches(files Files) error {
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		if data, ok := files[name]; !ok || hash(data) != m.Files[name] {
			return fmt.Errorf("%w: %s is missing or has been altered", ErrTampered, name)
		}
	}
	for _, name := range files.Paths() {
		if m.Files[name] == "" {
			return fmt.Errorf("%w: %s is not in the manifest", ErrTampered, name)
		}
	}
	return nil
}
