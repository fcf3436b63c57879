// Package homeassistant has the Home Assistant tools, which use its REST API.
package homeassistant

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"talaria/shared/base/httpcall"
	"talaria/shared/config"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/service"
)

// taint is on what is read, since states hold strangers' text: song titles, calendar entries.
const taint = "Home Assistant"

var (
	plainName = regexp.MustCompile(`^[a-z0-9_]+$`)
	entityID  = regexp.MustCompile(`^[a-z0-9_]+\.[a-z0-9_]+$`)
)

// Assistant is one Home Assistant.
type Assistant struct {
	Env       config.Env
	Client    *http.Client
	Approvals *approval.Gate
}

type (
	listArguments struct {
		Domain string `json:"domain,omitempty" jsonschema:"Such as light or sensor"`
		Area   string `json:"area,omitempty" jsonschema:"Such as kitchen"`
	}
	stateArguments struct {
		EntityID string `json:"entity_id"`
	}
	servicesArguments struct {
		Domain string `json:"domain,omitempty" jsonschema:"With one, each service's fields are shown too"`
	}
	callArguments struct {
		Domain   string         `json:"domain"`
		Service  string         `json:"service"`
		EntityID string         `json:"entity_id,omitempty"`
		Data     map[string]any `json:"data,omitempty" jsonschema:"The service's other fields"`
	}
)

// Tools are the four ha_ tools. They are offered only with HASS_TOKEN.
func (a Assistant) Tools() []tool.Tool {
	define := func(name, description string) tool.Tool {
		return tool.Tool{
			Name: name, Description: description, Toolset: "homeassistant", OnDemand: true, Repeatable: true, Parallel: true,
			Available: func(conversation.Scene) bool { return a.Env["HASS_TOKEN"] != "" },
		}
	}
	call := define("ha_call_service", "Control a Home Assistant device: turn a light or switch on or off, set the heating, lock a door.")
	call.Repeatable, call.Parallel, call.Ask = false, false, a.ask
	return []tool.Tool{
		tool.New(define("ha_list_entities", "List Home Assistant's devices and sensors, with their states."), a.entities),
		tool.New(define("ha_get_state", "Get the state and attributes of one Home Assistant device or sensor."), a.state),
		tool.New(define("ha_list_services", "List what Home Assistant's devices can be told to do."), a.services),
		tool.New(call, a.call),
	}
}

func (a Assistant) api() service.API {
	return service.API{
		Name: "Home Assistant", BaseURL: strings.TrimRight(cmp.Or(a.Env["HASS_URL"], "http://homeassistant.local:8123"), "/") + "/api",
		KeyName: "HASS_TOKEN", Header: httpcall.Bearer(a.Env["HASS_TOKEN"]), Client: a.Client,
	}
}

func outside[T any](value T, err error) (tool.Result, error) {
	if err != nil {
		return tool.Result{}, err
	}
	result, err := tool.JSON(value)
	result.Taint = taint
	return result, err
}

type state struct {
	EntityID   string `json:"entity_id"`
	State      string `json:"state"`
	Attributes struct {
		Name string `json:"friendly_name,omitempty"`
		Unit string `json:"unit_of_measurement,omitempty"`
	} `json:"attributes"`
}

func (a Assistant) entities(ctx context.Context, _ tool.Call, in listArguments) (tool.Result, error) {
	states, err := service.Decode[[]state](a.api().Get(ctx, "/states"))
	domain, area := tidy(in.Domain), tidy(in.Area)
	var members []string
	if area != "" && err == nil {
		// States do not say where a device is. Only an administrator's token may render a template, so names count too.
		members, _ = service.Decode[[]string](a.api().PostJSON(ctx, "/template", struct {
			Template  string            `json:"template"`
			Variables map[string]string `json:"variables"`
		}{"{{ area_entities(area) | tojson }}", map[string]string{"area": strings.TrimSpace(in.Area)}}))
	}
	states = slices.DeleteFunc(states, func(s state) bool {
		named := strings.Contains(tidy(s.Attributes.Name), area) || strings.Contains(s.EntityID, area)
		return domain != "" && !strings.HasPrefix(s.EntityID, domain+".") || !named && !slices.Contains(members, s.EntityID)
	})
	return outside(struct {
		Count    int     `json:"count"`
		Entities []state `json:"entities"`
	}{len(states), states}, err)
}

func (a Assistant) state(ctx context.Context, _ tool.Call, in stateArguments) (tool.Result, error) {
	id := tidy(in.EntityID)
	if !entityID.MatchString(id) {
		return tool.Result{}, errors.New("entity_id must look like light.kitchen; ha_list_entities lists them")
	}
	return outside(service.Decode[json.RawMessage](a.api().Get(ctx, "/states/"+id)))
}

func (a Assistant) services(ctx context.Context, _ tool.Call, in servicesArguments) (tool.Result, error) {
	domains, err := service.Decode[[]struct {
		Domain   string
		Services map[string]json.RawMessage
	}](a.api().Get(ctx, "/services"))
	names := map[string][]string{}
	for _, d := range domains {
		if runsCode(d.Domain) {
			continue
		}
		if d.Domain == tidy(in.Domain) {
			return outside(d.Services, nil)
		}
		for name := range d.Services {
			names[d.Domain] = append(names[d.Domain], name)
		}
		slices.Sort(names[d.Domain])
	}
	return outside(names, err)
}

func runsCode(domain string) bool {
	return slices.Contains([]string{"shell_command", "command_line", "python_script", "pyscript", "hassio", "rest_command"}, domain)
}

func tidy(name string) string { return strings.Join(strings.Fields(strings.ToLower(name)), "_") }

// request checks a call, and returns its service and data.
func (in callArguments) request() (domain, name string, data map[string]any, err error) {
	domain, name, data = tidy(in.Domain), tidy(in.Service), in.Data
	switch {
	case !plainName.MatchString(domain) || !plainName.MatchString(name):
		return "", "", nil, errors.New("domain and service must be plain names, such as light and turn_on")
	case runsCode(domain):
		return "", "", nil, fmt.Errorf("the domain %s runs code or requests on the home's server, and is never allowed", domain)
	case data == nil:
		data = map[string]any{}
	}
	if in.EntityID != "" {
		data["entity_id"] = strings.ToLower(strings.TrimSpace(in.EntityID))
	}
	return domain, name, data, nil
}

// ask does not hold Home Assistant's own answers against the dimming of a light, but does against a door.
func (a Assistant) ask(ctx context.Context, call tool.Call) (*conversation.Question, error) {
	in, err := tool.Arguments[callArguments](call.Arguments)
	if err != nil {
		return nil, err
	}
	domain, name, data, err := in.request()
	if err != nil {
		return nil, err
	}
	scene := call.Scene
	if slices.Contains([]string{"light", "fan", "climate", "humidifier", "media_player", "vacuum"}, domain) {
		scene = call.Besides(taint)
	}
	shown, err := tool.JSON(data)
	if err != nil {
		return nil, err
	}
	return a.Approvals.Beyond(ctx, scene, "ha_call_service "+domain+"."+name, "Home Assistant: "+domain+"."+name+" "+shown.Text)
}

func (a Assistant) call(ctx context.Context, _ tool.Call, in callArguments) (tool.Result, error) {
	domain, name, data, err := in.request()
	if err != nil {
		return tool.Result{}, err
	}
	changed, err := service.Decode[[]state](a.api().PostJSON(ctx, "/services/"+domain+"/"+name, data))
	return outside(struct {
		Success bool    `json:"success"`
		Changed []state `json:"changed"`
	}{true, changed}, err)
}
