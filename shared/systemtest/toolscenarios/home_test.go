package toolscenarios

import (
	"strings"
	"testing"

	"talaria/shared/app/agent"
	"talaria/shared/systemtest/agenttest"
)

func newHome(t *testing.T, yaml string, options ...func(*agent.Options)) (*agenttest.World, *standIn) {
	t.Helper()
	home := newStandIn(t, "Authorization: Bearer hass-token-1234", map[string]string{
		"GET /api/states": `[{"entity_id":"light.a","state":"on","attributes":{"friendly_name":"Lamp"}},` +
			`{"entity_id":"light.b","state":"off","attributes":{}},{"entity_id":"lock.front","state":"locked","attributes":{}}]`,
		"GET /api/states/light.a":               `{"entity_id":"light.a","state":"on","attributes":{"brightness":80}}`,
		"GET /api/services":                     `[{"domain":"light","services":{"turn_on":{"fields":{}}}},{"domain":"hassio","services":{"x":{}}}]`,
		"POST /api/template":                    `["light.a","lock.front"]`,
		"POST /api/services/{domain}/{service}": `[]`,
	})
	return newWorld(t, allowLoopback+yaml, map[string]string{"HASS_TOKEN": "hass-token-1234", "HASS_URL": home.URL + "/"}, options...), home
}

const (
	unlock  = `{"domain":"lock","service":"unlock","entity_id":"lock.front"}`
	lightOn = `{"domain":"light","service":"turn_on","entity_id":"light.a","data":"{\"brightness\":5}"}`
	asked   = "May I go ahead?"
)

func TestHomeIsReadAndControlled(t *testing.T) {
	w, home := newHome(t, "")
	contains(t, w.Ask(through("ha_list_entities", `{"domain":"Light","area":"Living room"}`)), `"count":1`, "Lamp")
	contains(t, w.Ask(`do ha_get_state {"entity_id":"light.a"}`), `"brightness":80`)
	contains(t, w.Ask(`do ha_get_state {"entity_id":"../config"}`), "must look like")
	contains(t, w.Ask(`do ha_list_services {}`), `{"light":["turn_on"]}`)
	contains(t, w.Ask(`do ha_call_service {"domain":" Shell_Command","service":"x"}`), "never allowed")
	contains(t, w.Ask(`do ha_call_service {"domain":"light","service":"../hassio/x"}`), "plain names")
	contains(t, w.Ask(through("ha_list_entities", `{}`)+through("ha_call_service", lightOn)), `"success":true`)
	contains(t, w.Ask(through("ha_call_service", unlock)), `"success":true`)
	contains(t, home.requests(), `/light/turn_on {"brightness":5,"entity_id":"light.a"}`, "/lock/unlock")
	lacks(t, home.requests(), "shell", "hassio")
}

func TestADoorWaitsForApprovalAfterOutsideContent(t *testing.T) {
	w, home := newHome(t, "")
	contains(t, w.Ask(readPage(t)+through("ha_call_service", unlock)), asked, "lock.unlock", "lock.front")
	lacks(t, home.requests(), "unlock")
	w.Restart()
	w.Ask("yes")
	if got := strings.Count(home.requests(), "/lock/unlock"); got != 1 {
		t.Errorf("the door was unlocked %d times, want 1", got)
	}
}

func TestHomesOwnAnswerDoesNotHideALaterPage(t *testing.T) {
	w, _ := newHome(t, "")
	contains(t, w.Ask(through("ha_list_entities", `{}`)+readPage(t)+through("ha_call_service", lightOn)), asked)
}

func TestABatchRunsInOrderButCarriesNoApproval(t *testing.T) {
	w, home := newHome(t, "")
	batch := `do tool_call {"calls":[{"name":"ha_get_state","arguments":{"entity_id":"light.a"}},{"name":"ha_call_service","arguments":` + unlock + `}]}`
	contains(t, w.Ask(readPage(t)+batch), "needs approval")
	lacks(t, home.requests(), "unlock")
	contains(t, w.Ask(batch), "[1. ha_get_state]", "brightness", "[2. ha_call_service]")
	contains(t, home.requests(), "unlock")
}
