package media

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"talaria/shared/base/httpcall"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/tool/service"
)

// provider is a service, and whether it has been set up.
type provider struct {
	id    string
	ready bool
	service.API
}

const openAIURL = "https://api.openai.com/v1"

// pay makes a call under the spending caps. A server that only speaks OpenAI's protocol does not have its prices.
func (s Service) pay(ctx context.Context, scene conversation.Scene, p provider, charge service.Charge, call func() (service.Response, error)) (service.Response, error) {
	seller := p.id
	if seller == "openai" && !p.isOpenAI() {
		seller = "custom"
	}
	charge.Name = seller + ":" + charge.Name
	return service.Paid(ctx, s.Meter, scene, charge, call)
}

// choose returns the provider that a setting names, or for auto the first that is ready.
func choose(setting, wanted string, providers ...provider) (provider, error) {
	var keys []string
	for _, p := range providers {
		if wanted != "" && wanted != "auto" && wanted != p.id {
			continue
		}
		if p.ready {
			return p, nil
		}
		keys = append(keys, p.KeyName)
	}
	return provider{}, fmt.Errorf("%s is not set up; it needs %s", setting, strings.Join(keys, " or "))
}

// openAI sends the model's key only to the model's address, never to an endpoint of the section's own.
func (s Service) openAI(own config.Endpoint) provider {
	env := s.Config.Env
	base, key := own.BaseURL, own.APIKey
	switch {
	case base != "":
	case cmp.Or(key, env["VOICE_TOOLS_OPENAI_KEY"]) != "":
		key = cmp.Or(key, env["VOICE_TOOLS_OPENAI_KEY"])
	default:
		base, key = env["OPENAI_BASE_URL"], env["OPENAI_API_KEY"]
	}
	return provider{"openai", base+key != "", service.API{
		Name: "the OpenAI-compatible service", BaseURL: cmp.Or(base, openAIURL), KeyName: "OPENAI_API_KEY",
		Header: httpcall.Bearer(key), Client: s.Services,
	}}
}

// keyed is a provider that one variable sets up, and another can move.
func (s Service) keyed(name, keyName, publicURL, header, scheme string) provider {
	key := s.Config.Env[keyName]
	return provider{strings.ToLower(name), key != "", service.API{
		Name: name, BaseURL: cmp.Or(s.Config.Env[strings.ToUpper(name)+"_BASE_URL"], publicURL), KeyName: keyName,
		Header: http.Header{header: {scheme + key}}, Client: s.Services,
	}}
}

func (s Service) elevenLabs() provider {
	p := s.keyed("ElevenLabs", "ELEVENLABS_API_KEY", "https://api.elevenlabs.io", "Xi-Api-Key", "")
	p.BaseURL = strings.TrimSuffix(strings.TrimRight(p.BaseURL, "/"), "/v1") + "/v1"
	return p
}

// preferring puts an endpoint that was set up for the very purpose first, and one that merely serves the model last.
func (s Service) preferring(own config.Endpoint, others ...provider) []provider {
	if own.BaseURL+own.APIKey != "" {
		return append([]provider{s.openAI(own)}, others...)
	}
	return append(others, s.openAI(own))
}

func (s Service) painter() (provider, error) {
	settings := s.Config.ImageGen
	return choose("image generation", settings.Provider, s.preferring(settings.OpenAI, s.keyed("FAL", "FAL_KEY", "https://fal.run", "Authorization", "Key "))...)
}

func (s Service) speaker() (provider, error) {
	return choose("speech", s.Config.TTS.Provider, s.preferring(s.Config.TTS.OpenAI.Endpoint, s.elevenLabs())...)
}

func (s Service) listener() (provider, error) {
	own := s.Config.STT.OpenAI
	if base := s.Config.Env["STT_OPENAI_BASE_URL"]; base != "" {
		own.BaseURL, own.APIKey = base, cmp.Or(own.APIKey, s.Config.Env["VOICE_TOOLS_OPENAI_KEY"])
	}
	groq := s.keyed("Groq", "GROQ_API_KEY", "https://api.groq.com/openai/v1", "Authorization", "Bearer ")
	return choose("transcription", s.Config.STT.Provider, s.preferring(own, groq, s.elevenLabs())...)
}
