package config

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"talaria/shared/store"
)

// deployKeyVariable keys the digests of a baseline, so that the table is no help in guessing a password. No Config has it.
const deployKeyVariable = "TALARIA_DEPLOY_KEY"

// baseline is what a home last sent to a stack: a digest of each variable, each setting and the persona.
type baseline struct {
	// Key is the digest of a fixed text, by which a baseline made with a lost key is known.
	Key     string            `json:"key"`
	Digests map[string]string `json:"digests"`
	// Saved names the variables that were in the .env, and not only in that day's shell.
	Saved []string `json:"saved,omitempty"`
}

// The names in Digests.
const (
	soulItem      = "SOUL.md"
	variableItem  = "$"
	settingItem   = "."
	keyCheckValue = "key"
)

// Each home has a baseline, and the last deploy's also stands in for a home that has none, such as a fresh checkout.
func baselineKeys(home *Home, agent string) (own, latest store.Key) {
	partition := filesKey(agent).Partition
	return store.Key{Partition: partition, Sort: fmt.Sprintf("deployed/%.12x", sha256.Sum256([]byte(home.Dir)))}, store.Key{Partition: partition, Sort: "deployed"}
}

func digest(key, value string) string {
	if value == "" {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(value))
	return fmt.Sprintf("%.12x", mac.Sum(nil))
}

func digests(key string, d *Draft) (map[string]string, leafList, error) {
	settings, err := leavesOf(d.YAML)
	all := map[string]string{soulItem: digest(key, d.Soul)}
	for name, value := range d.Variables {
		all[variableItem+name] = digest(key, value)
	}
	for _, setting := range settings {
		all[settingItem+setting.key] = digest(key, setting.text())
	}
	return all, settings, err
}

// loadBaseline has no digests if there is none that this key made.
func loadBaseline(ctx context.Context, table store.Table, at store.Key, key string) (baseline, error) {
	found, _, err := store.Load[baseline](ctx, table, at)
	if key == "" || found.Key != digest(key, keyCheckValue) {
		return baseline{}, err
	}
	return found, err
}

func (b baseline) save(ctx context.Context, table store.Table, home *Home, agent string) error {
	own, latest := baselineKeys(home, agent)
	return table.Commit(ctx, store.Put(store.Item{Key: own, Data: store.Encode(b)}), store.Put(store.Item{Key: latest, Data: store.Encode(b)}))
}
