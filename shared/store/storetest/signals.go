package storetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"talaria/shared/store"
)

// awkwardID is longer, and has odder characters, than SQS and Scheduler allow in their names.
func awkwardID() string { return strings.Repeat("é \"<x>\"/\x01\uffff", 20) }

// await collects deliveries until there are count, then once more to catch any surplus.
func (f fixture) await(count int) (all Delivered) {
	take := func() int {
		next := f.Take()
		all.Doorbells = append(all.Doorbells, next.Doorbells...)
		all.Alarms = append(all.Alarms, next.Alarms...)
		all.Events = append(all.Events, next.Events...)
		return len(all.Doorbells) + len(all.Alarms) + len(all.Events)
	}
	for deadline := time.Now().Add(30 * time.Second); take() < count && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	take()
	return all
}

func ringsAreDelivered(f fixture) {
	bell := store.Doorbell{Format: store.Format, Agent: f.agent, Conversation: awkwardID()}
	want := slices.Repeat([]store.Doorbell{bell}, 3)
	for range want {
		f.must(f.Queue.Ring(f.Context(), bell))
	}
	equal(f, "deliveries", f.await(len(want)), Delivered{Doorbells: want})
}

func timersFireOnce(f fixture) {
	key, soon := f.key(awkwardID()), time.Now().Add(200*time.Millisecond)
	f.must(f.Timers.Set(f.Context(), key, soon))
	f.must(f.Timers.Set(f.Context(), key, soon.Add(time.Hour)))
	f.must(f.Timers.Set(f.Context(), key, soon.Add(time.Hour)))
	equal(f, "deliveries", f.await(1), Delivered{Alarms: []store.Alarm{{Format: store.Format, Key: key}}})
	if early := time.Until(soon); early > 0 {
		f.Errorf("the timer fired %v early", early)
	}

	f.must(f.Timers.Set(f.Context(), f.key("past"), time.Now().Add(-time.Hour)))
	equal(f, "deliveries of a past timer", f.await(1), Delivered{Alarms: []store.Alarm{{Format: store.Format, Key: f.key("past")}}})
}

func eventsAreDelivered(f fixture) {
	event := store.Event{Type: "test.happened", Agent: f.agent, Conversation: awkwardID(), Scope: "s", Session: "1"}
	f.must(f.Bus.Publish(f.Context(), event))
	event.Format = store.Format
	equal(f, "deliveries", f.await(1), Delivered{Events: []store.Event{event}})
}

// RunSecrets runs the part of the contract that concerns Secrets.
func RunSecrets(t *testing.T, secrets store.Secrets) {
	f := newFixture(t, Subject{})
	read := func(agent string, shelf store.Shelf) map[string]string {
		values, err := secrets.Read(t.Context(), agent, shelf)
		f.must(err)
		return values
	}
	want := map[string]string{"AWS_KEY": "a \"b\" #c\n$d=é", "LONG": strings.Repeat("x", store.MaxSecretBytes)}
	for i := range 11 { // more than one page of SSM
		want[fmt.Sprint("KEY_", i)] = fmt.Sprint("value", i)
	}
	f.must(secrets.Set(t.Context(), f.agent, store.Private, "KEY_0", "replaced"))
	for name, value := range want {
		f.must(secrets.Set(t.Context(), f.agent, store.Private, name, value))
	}
	equal(f, "variables", read(f.agent, store.Private), want)
	equal(f, "another agent's variables", read(f.agent[:5], store.Private), nil)

	f.must(secrets.Delete(t.Context(), f.agent, store.Private, "LONG"))
	f.must(secrets.Delete(t.Context(), f.agent, store.Private, "LONG"))
	delete(want, "LONG")
	equal(f, "variables after delete", read(f.agent, store.Private), want)

	f.must(secrets.Set(t.Context(), f.agent, store.Inbound, "SECRET", "s"))
	equal(f, "inbound variable", read(f.agent, store.Inbound)["SECRET"], "s")
	for name, value := range map[string]string{"EMPTY": "", "A/B": "x", "HUGE": strings.Repeat("x", store.MaxSecretBytes+1)} {
		f.wantError("set "+name, secrets.Set(t.Context(), f.agent, store.Private, name, value), store.ErrInvalid)
	}
}
