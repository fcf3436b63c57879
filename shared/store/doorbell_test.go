package store

import (
	"encoding/json"
	"testing"
)

func TestDoorbellsOfTheFirstReleaseKeepTheirMeaningAndTheirLane(t *testing.T) {
	for old, want := range map[string]Doorbell{
		"poll:email":          {Kind: PollBell, Subject: "email"},
		"expiry:person:owner": {Kind: ExpiryBell, Subject: "person:owner"},
		"person:poll:1":       {Conversation: "person:poll:1"},
		"poll":                {Conversation: "poll"},
	} {
		want.Format, want.Agent = 1, "main"
		var got Doorbell
		err := json.Unmarshal([]byte(`{"format":1,"agent":"main","conversation":"`+old+`"}`), &got)
		if err != nil || got != want || got.Topic() != old {
			t.Errorf("%s reads as %+v with the topic %s, %v; want %+v", old, got, got.Topic(), err, want)
		}
		if again, err := Decode[Doorbell](Encode(got)); again != want {
			t.Errorf("%+v comes back as %+v, %v", want, again, err)
		}
	}
}
