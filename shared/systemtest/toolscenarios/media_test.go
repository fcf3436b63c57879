package toolscenarios

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"talaria/shared/base/messaging"
	"talaria/shared/model/modeltest"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool/media"
	"talaria/shared/tool/service"
)

func picture(t *testing.T) string {
	t.Helper()
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, image.NewRGBA(image.Rect(0, 0, 40, 30))); err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(encoded.Bytes())
}

// saved reads the file that a tool's result names.
func saved(t *testing.T, w *agenttest.World) []byte {
	t.Helper()
	requests := w.Model.Requests()
	_, rest, _ := strings.Cut(fmt.Sprint(requests[len(requests)-1].Messages), `"file_path":"`)
	name, _, _ := strings.Cut(rest, `"`)
	data, err := sandbox.ReadFile(t.Context(), w.Agent().Workspace(conversation.Scene{Input: w.Input(conversation.OwnerPerson, "")}), name)
	if err != nil {
		t.Fatalf("after %q: %v", requests[len(requests)-1].Last().Text, err)
	}
	return data
}

func TestImagesAndSpeechLandInTheWorkspace(t *testing.T) {
	fal := newStandIn(t, "Authorization: Key fal-key-123456", map[string]string{
		"POST /fal-ai/flux-2/klein/9b": `{"images":[{"url":"data:image/png;base64,` + picture(t) + `"}]}`,
	})
	eleven := newStandIn(t, "Xi-Api-Key: xi-key-123456", map[string]string{"POST /v1/text-to-speech/v7": "ID3 eleven"})
	// It wants no key, and so also shows that the model's is not sent to it.
	own := newStandIn(t, "Authorization: ", map[string]string{
		"POST /v1/images/generations": `{"data":[{"b64_json":"` + picture(t) + `"}]}`, "POST /v1/audio/speech": "OggS local",
	})
	env := map[string]string{"FAL_KEY": "fal-key-123456", "FAL_BASE_URL": fal.URL, "ELEVENLABS_API_KEY": "xi-key-123456", "ELEVENLABS_BASE_URL": eleven.URL}
	draw, speak := through("image_generate", `{"prompt":"a fox","aspect_ratio":"square"}`), through("text_to_speech", `{"text":"Hi","output_path":"a.ogg"}`)
	for _, tc := range []struct {
		name, yaml, order string
		service           *standIn
		request, file     string
	}{
		{"FAL", "", draw, fal, `"image_size":"square_hd","prompt":"a fox"`, "PNG"},
		{"OpenAI images", "image_gen: {openai: {base_url: " + own.URL + "/v1}}", draw, own, `"size":"1024x1024"`, "PNG"},
		{"ElevenLabs", "tts: {elevenlabs: {voice_id: v7}}", speak, eleven, "output_format=opus_48000_64", "eleven"},
		{"OpenAI speech", "tts: {openai: {base_url: " + own.URL + "/v1, voice: nova}}", speak, own, `"voice":"nova","input":"Hi","response_format":"opus"`, "local"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t, tc.yaml, env)
			w.Ask(tc.order)
			contains(t, tc.service.requests(), tc.request)
			contains(t, string(saved(t, w)), tc.file)
		})
	}
}

func TestAnImageIsFetchedOnlyFromItsOwnPrivateService(t *testing.T) {
	data, _ := base64.StdEncoding.DecodeString(picture(t))
	other := newStandIn(t, "", map[string]string{"GET /": string(data)})
	painter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case r.Method == http.MethodGet:
			fmt.Fprint(w, string(data))
		case bytes.Contains(body, []byte("elsewhere")):
			fmt.Fprintf(w, `{"data":[{"url":"%s/a.png"}]}`, other.URL)
		default:
			fmt.Fprintf(w, `{"data":[{"url":"http://%s/a.png"}]}`, r.Host)
		}
	}))
	defer painter.Close()
	w := newWorld(t, "image_gen: {openai: {base_url: "+painter.URL+"}}", nil)
	w.Ask(through("image_generate", `{"prompt":"here"}`))
	contains(t, string(saved(t, w)), "PNG")
	contains(t, w.Ask(through("image_generate", `{"prompt":"elsewhere"}`)), "not public")
}

func TestVisionShowsTheModelThePartAskedFor(t *testing.T) {
	w := newWorld(t, "", nil)
	w.Ask(through("vision_analyze", `{"image_url":"data:image/png;base64,`+picture(t)+`","question":"What?","region":[10,10,99,20]}`))
	var sizes []image.Point
	for _, message := range w.Model.Requests()[1].Messages {
		for _, shown := range message.Images {
			size, _, _ := image.DecodeConfig(bytes.NewReader(shown.Data))
			sizes = append(sizes, image.Pt(size.Width, size.Height))
		}
	}
	if len(sizes) != 1 || sizes[0] != image.Pt(30, 10) {
		t.Errorf("the model was shown images of %v, want one of 30 by 10", sizes)
	}
	contains(t, w.Ask(through("vision_analyze", `{"image_url":"data:image/png;base64,AAAA","question":"What?"}`)), "not a PNG")
}

func TestVisionAsksTheSideModel(t *testing.T) {
	w := newWorld(t, "auxiliary: {vision: {model: eyes}}", nil)
	contains(t, w.Ask(through("vision_analyze", `{"image_url":"data:image/png;base64,`+picture(t)+`","question":"How many?"}`)), "analysis", "How many?")
	if side := w.Model.Requests()[1]; side.Model != "eyes" || len(side.Last().Images) != 1 {
		t.Errorf("the second request went to %s with %d images, want eyes and 1", side.Model, len(side.Last().Images))
	}
}

func sendVoice(w *agenttest.World) string {
	w.Chat.Attachments = map[string][]byte{"note": []byte("OggS words")}
	input := w.Input(conversation.OwnerPerson, "")
	input.Attachments = []messaging.Attachment{{Ref: "note", Name: "note.oga", Voice: true}}
	w.Send(input)
	w.Settle()
	return strings.Join(w.Chat.Texts(), "\n")
}

func TestVoiceNoteBecomesThePersonsWords(t *testing.T) {
	for _, tc := range []struct{ urlName, keyName, header, route, model string }{
		{"STT_OPENAI_BASE_URL", "VOICE_TOOLS_OPENAI_KEY", "Authorization: Bearer voice-key-1", "POST /audio/transcriptions", "whisper-1"},
		{"GROQ_BASE_URL", "GROQ_API_KEY", "Authorization: Bearer voice-key-1", "POST /audio/transcriptions", "whisper-large-v3-turbo"},
		{"ELEVENLABS_BASE_URL", "ELEVENLABS_API_KEY", "Xi-Api-Key: voice-key-1", "POST /v1/speech-to-text", "scribe_v2"},
	} {
		t.Run(tc.keyName, func(t *testing.T) {
			service := newStandIn(t, tc.header, map[string]string{tc.route: `{"text":" Buy milk. "}`})
			contains(t, sendVoice(newWorld(t, "", map[string]string{tc.urlName: service.URL, tc.keyName: "voice-key-1"})), "Buy milk.")
			contains(t, service.requests(), tc.model, `name="file"; filename="voice.ogg"`, "OggS words")
		})
	}
}

func TestVoiceNoteThatCannotBeTranscribedIsExplained(t *testing.T) {
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer hanging.Close()
	for yaml, want := range map[string]string{
		"stt: {enabled: false}": "no transcription is set up",
		"stt: {timeout: 1, openai: {base_url: " + hanging.URL + "}}": "no answer within 1s",
	} {
		w := newWorld(t, yaml, nil)
		contains(t, sendVoice(w), want)
		if calls := len(w.Model.Requests()); calls != 0 {
			t.Errorf("with %s the model was called %d times, want 0", yaml, calls)
		}
	}
}

func TestMediaDefaultsThatAreGoneGiveWay(t *testing.T) {
	answers := newStandIn(t, "", map[string]string{
		"POST /images/generations":     `{"data":[{"b64_json":"` + picture(t) + `"}]}`,
		"POST /chat/completions":       `{"choices":[{"message":{"audio":{"data":"` + base64.StdEncoding.EncodeToString([]byte("ID3 chat")) + `"}}}]}`,
		"POST /audio/transcriptions":   `{"text":"Buy milk."}`,
		"GET /v1/voices":               `{"voices":[{"voice_id":"JBFqnCBsd6RMkjVDRZzb"},{"voice_id":"new1"}]}`,
		"POST /v1/text-to-speech/new1": "ID3 new voice",
	})
	nextYear := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("gpt-image-1")) || bytes.Contains(body, []byte("whisper-1")) {
			http.Error(w, `{"error":{"message":"The model does not exist."}}`, http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		answers.Config.Handler.ServeHTTP(w, r)
	}))
	defer nextYear.Close()
	at := "{openai: {base_url: " + nextYear.URL + "}}"
	draw, speak := through("image_generate", `{"prompt":"a fox"}`), through("text_to_speech", `{"text":"Hi"}`)
	eleven := map[string]string{"ELEVENLABS_API_KEY": "xi-key-123456", "ELEVENLABS_BASE_URL": nextYear.URL}
	for _, tc := range []struct{ yaml, order, file string }{{"image_gen: " + at, draw, "PNG"}, {"tts: " + at, speak, "ID3 chat"}, {"", speak, "ID3 new voice"}} {
		w := newWorld(t, tc.yaml, eleven)
		w.Ask(tc.order)
		contains(t, string(saved(t, w)), tc.file)
	}
	contains(t, sendVoice(newWorld(t, "stt: {language: pt, openai: {base_url: "+nextYear.URL+"}}", nil)), "Buy milk.")
	contains(t, answers.requests(), "gpt-image-2.6-flare", "gpt-audio-1.5", "gpt-transcribe", `name="languages[]"`)
	// What somebody chose is not replaced.
	contains(t, newWorld(t, "tts: {elevenlabs: {voice_id: old}}", eleven).Ask(speak), "404")
	contains(t, newWorld(t, "image_gen: {openai: {model: gpt-image-1, base_url: "+nextYear.URL+"}}", nil).Ask(draw), "does not exist")
}

func TestOpenAIItselfIsAskedForItsCurrentModels(t *testing.T) {
	var asked []string
	openAI := modeltest.Transport{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked = append(asked, r.URL.Host+" "+string(body))
		fmt.Fprint(w, `{"text":"hi"}`)
	})}
	w := newWorld(t, "", nil)
	w.Config.Env["VOICE_TOOLS_OPENAI_KEY"] = "voice-key-1"
	free := func(context.Context, conversation.Scene, service.Charge) (func(bool), error) {
		return func(bool) {}, nil
	}
	hearing := media.Service{Config: w.Config, Services: &http.Client{Transport: openAI}, Meter: free}
	if _, err := hearing.Transcribe(t.Context(), conversation.Scene{}, "a.ogg", []byte("OggS words")); err != nil || len(asked) != 1 {
		t.Fatalf("error %v after %d requests", err, len(asked))
	}
	contains(t, asked[0], "api.openai.com", "gpt-transcribe")
}
