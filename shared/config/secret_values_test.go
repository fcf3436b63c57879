package config

import (
	"fmt"
	"testing"

	"talaria/shared/base/guard"
	"talaria/shared/store"
)

func TestRedactingALogLineCostsTheSameBesideManyAgentsAndFollowsNewSecrets(t *testing.T) {
	home := &Home{Dir: t.TempDir()}
	redact := guard.Following(home.SecretValues)
	set := func(agent, secret string) {
		t.Helper()
		if err := home.Set(t.Context(), agent, store.Private, "SOME_KEY", secret); err != nil {
			t.Fatal(err)
		}
		if _, err := home.Load(t.Context(), agent); err != nil {
			t.Fatal(err)
		}
		if got := redact("saw " + secret); got != "saw "+guard.Redacted {
			t.Fatalf("the new secret of %s was logged as %q", agent, got)
		}
	}
	cost := func() float64 { return testing.AllocsPerRun(10, func() { redact("turn ended") }) }
	set(MainAgent, "Zq81-first-Kx72")
	alone := cost()
	for n := range 20 {
		set(fmt.Sprint("agent", n), fmt.Sprint("Zq81-Kx72-of-", n, "-Vw"))
	}
	set(MainAgent, "Zq81-second-Kx72")
	if crowded := cost(); crowded > alone+5 {
		t.Errorf("a line takes %v allocations beside 20 agents, and %v alone", crowded, alone)
	}
}
