package media

import (
	"errors"
	"net/http"
	"strings"

	"talaria/shared/tool/service"
)

// The models that are used unless the settings name one.
const (
	imageModel         = "gpt-image-2.6-flare"
	transcriptionModel = "gpt-transcribe"
	// audioChatModel reads aloud through Chat Completions, since OpenAI's speech API has an end date and no successor.
	audioChatModel           = "gpt-audio-1.5"
	groqTranscriptionModel   = "whisper-large-v3-turbo"
	elevenTranscriptionModel = "scribe_v2"
	elevenSpeechModel        = "eleven_multilingual_v2"
	elevenVoice              = "JBFqnCBsd6RMkjVDRZzb"
)

// DefaultModels are the defaults that must last, by their names in LiteLLM's list, for `make prices` to check.
func DefaultModels() []string {
	return []string{
		imageModel, transcriptionModel, audioChatModel, "groq/" + groqTranscriptionModel,
		"elevenlabs/" + elevenTranscriptionModel, "elevenlabs/" + elevenSpeechModel,
	}
}

func (p provider) isOpenAI() bool { return strings.TrimRight(p.BaseURL, "/") == openAIURL }

// models lists what to ask an OpenAI-compatible server for, in order. Other servers go on answering to a name that OpenAI has retired.
func (p provider) models(chosen, older, current string) []string {
	switch {
	case chosen != "":
		return []string{chosen}
	case p.isOpenAI():
		return []string{current}
	default:
		return []string{older, current}
	}
}

// firstOffered calls with each model in turn, for as long as the service does not have it.
// If it has none of them, the first refusal is the one to explain.
func firstOffered(names []string, call func(name string) (service.Response, error)) (response service.Response, first error) {
	for _, name := range names {
		response, err := call(name)
		if !lacks(err, "model") {
			return response, err
		}
		if first == nil {
			first = err
		}
	}
	return response, first
}

// lacks reports whether a service refused for want of the thing that was named, such as a model.
func lacks(err error, thing string) bool {
	refusal, ok := errors.AsType[*service.StatusError](err)
	return ok && (refusal.Status == http.StatusNotFound || refusal.Status == http.StatusGone ||
		(refusal.Status == http.StatusBadRequest && strings.Contains(strings.ToLower(refusal.Error()), thing)))
}
