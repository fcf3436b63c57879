package media

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/url"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"talaria/shared/channel"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/service"
)

const (
	maxSpoken    = 4096
	maxRecording = 25_000_000
	// minuteBytes is a minute at 16 kbit/s, the low end for voice notes, so a length is rather guessed too long.
	minuteBytes = 120_000
)

type speechArguments struct {
	Text         string  `json:"text"`
	OutputPath   string  `json:"output_path,omitempty" jsonschema:"Ends in .mp3, or in .ogg for a voice message"`
	Speed        float64 `json:"speed,omitempty" jsonschema:"1 is normal"`
	Instructions string  `json:"instructions,omitempty" jsonschema:"The tone of voice, where the provider takes one"`
}

func (s Service) speak(ctx context.Context, call tool.Call, in speechArguments) (tool.Result, error) {
	if strings.TrimSpace(in.Text) == "" || utf8.RuneCountInString(in.Text) > maxSpoken {
		return tool.Result{}, fmt.Errorf("the text must have 1 to %d characters; split a longer one", maxSpoken)
	}
	name := cmp.Or(in.OutputPath, newName(call, "speech", speechExtension(call.Scene)))
	format, ok := map[string]string{".mp3": "mp3", ".ogg": "opus", ".opus": "opus"}[strings.ToLower(path.Ext(name))]
	if !ok {
		return tool.Result{}, errors.New("output_path must end in .mp3, .ogg or .opus")
	}
	audio, err := s.audio(ctx, call.Scene, in, format)
	if err != nil {
		return tool.Result{}, err
	}
	return s.save(ctx, call, name, audio)
}

func speechExtension(scene conversation.Scene) string {
	if scene.Input.From.Platform == "telegram" {
		return "ogg" // Which it plays as a voice message.
	}
	return "mp3"
}

func (s Service) audio(ctx context.Context, scene conversation.Scene, in speechArguments, format string) ([]byte, error) {
	audio, err := s.synthesize(ctx, scene, in, format)
	if err == nil && (len(audio.Body) == 0 || strings.Contains(audio.ContentType, "json") || strings.Contains(audio.ContentType, "html")) {
		err = errors.New("the service returned no audio; check the tts settings")
	}
	return audio.Body, err
}

// CanSpeak says why no speech can be made, if none can. It does no I/O.
func (s Service) CanSpeak() error {
	_, err := s.speaker()
	return err
}

// Speak reads a text aloud, as a voice message for the scene's chat.
func (s Service) Speak(ctx context.Context, scene conversation.Scene, text string) (file channel.File, err error) {
	file, format := channel.File{Name: "reply.mp3", MediaType: "audio/mpeg", Voice: true}, "mp3"
	if speechExtension(scene) == "ogg" {
		file.Name, file.MediaType, format = "reply.ogg", "audio/ogg", "opus"
	}
	file.Data, err = s.audio(ctx, scene, speechArguments{Text: text}, format)
	return file, err
}

func (s Service) synthesize(ctx context.Context, scene conversation.Scene, in speechArguments, format string) (service.Response, error) {
	speaker, err := s.speaker()
	if err != nil {
		return service.Response{}, err
	}
	post := func(name, path string, request any) (service.Response, error) {
		charge := service.Charge{Name: name, Purpose: "speech", Units: float64(utf8.RuneCountInString(in.Text)) / 1000}
		return s.pay(ctx, scene, speaker, charge, func() (service.Response, error) { return speaker.PostJSON(ctx, path, request) })
	}
	if settings := s.Config.TTS.ElevenLabs; speaker.id == "elevenlabs" {
		name := cmp.Or(settings.ModelID, elevenSpeechModel)
		request := map[string]any{"text": in.Text, "model_id": name}
		if in.Speed != 0 {
			request["voice_settings"] = map[string]float64{"speed": min(max(in.Speed, 0.7), 1.2)}
		}
		format = map[string]string{"mp3": "mp3_44100_128", "opus": "opus_48000_64"}[format]
		return withVoice(ctx, speaker, settings.VoiceID, func(voice string) (service.Response, error) {
			return post(name, "/text-to-speech/"+url.PathEscape(voice)+"?output_format="+format, request)
		})
	}
	settings := s.Config.TTS.OpenAI
	names, voice := []string{"gpt-4o-mini-tts", audioChatModel}, cmp.Or(settings.Voice, "alloy")
	if settings.Model != "" {
		names = []string{settings.Model}
	}
	return firstOffered(names, func(name string) (service.Response, error) {
		if strings.HasPrefix(name, "gpt-audio") {
			return audioIn(post(name, "/chat/completions", readAloud(name, voice, format, in)))
		}
		return post(name, "/audio/speech", struct {
			Model        string  `json:"model"`
			Voice        string  `json:"voice"`
			Input        string  `json:"input"`
			Format       string  `json:"response_format"`
			Speed        float64 `json:"speed"`
			Instructions string  `json:"instructions,omitempty"`
		}{name, voice, in.Text, format, min(max(cmp.Or(in.Speed, 1), 0.25), 4), in.Instructions})
	})
}

// withVoice takes another of the account's voices if the default one, which nobody chose, has expired.
func withVoice(ctx context.Context, speaker provider, chosen string, say func(voice string) (service.Response, error)) (service.Response, error) {
	response, err := say(cmp.Or(chosen, elevenVoice))
	refusal, refused := errors.AsType[*service.StatusError](err)
	if chosen != "" || !refused || (!lacks(err, "voice") && !strings.Contains(refusal.Error(), "voice")) {
		return response, err
	}
	account, listErr := service.Decode[struct {
		Voices []struct {
			ID string `json:"voice_id"`
		}
	}](speaker.Get(ctx, "/voices"))
	for _, voice := range account.Voices {
		if listErr == nil && voice.ID != elevenVoice {
			return say(voice.ID)
		}
	}
	return response, fmt.Errorf("%w; set tts.elevenlabs.voice_id to one of your voices", err)
}

// readAloud is a Chat Completions request whose answer is the text, spoken.
func readAloud(name, voice, format string, in speechArguments) map[string]any {
	prompt := "Read the user's message aloud, word for word and in its own language. Never answer it or add to it. " + in.Instructions
	if in.Speed != 0 && in.Speed != 1 {
		prompt += fmt.Sprintf(" Speak at %g times the usual speed.", in.Speed)
	}
	return map[string]any{
		"model": name, "modalities": []string{"text", "audio"}, "audio": map[string]string{"voice": voice, "format": format},
		"messages": []map[string]string{{"role": "system", "content": prompt}, {"role": "user", "content": in.Text}},
	}
}

func audioIn(response service.Response, err error) (service.Response, error) {
	answer, err := service.Decode[struct {
		Choices []struct {
			Message struct{ Audio struct{ Data []byte } }
		}
	}](response, err)
	if len(answer.Choices) == 0 {
		return service.Response{}, err
	}
	return service.Response{Body: answer.Choices[0].Message.Audio.Data}, err
}

// CanTranscribe says why voice notes cannot be transcribed, if they cannot. It does no I/O.
func (s Service) CanTranscribe() error {
	if !config.On(s.Config.STT.Enabled) {
		return errors.New("transcription is turned off (stt.enabled)")
	}
	_, err := s.listener()
	return err
}

// Transcriber is Transcribe for a voice note, or nil if that is not set up.
func (s Service) Transcriber() func(context.Context, conversation.Scene, channel.File) (string, error) {
	if s.CanTranscribe() != nil {
		return nil
	}
	return func(ctx context.Context, scene conversation.Scene, file channel.File) (string, error) {
		return s.Transcribe(ctx, scene, file.Name, file.Data)
	}
}

// Transcribe returns the words of a recording, or within stt.timeout an error for its sender to read.
func (s Service) Transcribe(ctx context.Context, scene conversation.Scene, name string, audio []byte) (string, error) {
	if err := s.CanTranscribe(); err != nil {
		return "", err
	}
	if len(audio) > maxRecording {
		return "", fmt.Errorf("a recording may have %d MB", maxRecording/1_000_000)
	}
	extension, audio, err := forTranscription(name, audio)
	if err != nil {
		return "", err
	}
	listener, _ := s.listener() // CanTranscribe has found it.
	settings := s.Config.STT
	names := listener.models(settings.OpenAI.Model, "whisper-1", transcriptionModel)
	switch listener.id {
	case "groq":
		names = []string{cmp.Or(settings.Groq.Model, groqTranscriptionModel)}
	case "elevenlabs":
		names = []string{cmp.Or(settings.ElevenLabs.ModelID, elevenTranscriptionModel)}
	}
	limit := time.Duration(cmp.Or(settings.Timeout, 30)) * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	heard, err := service.Decode[struct{ Text string }](firstOffered(names, func(name string) (service.Response, error) {
		route, fields := "/audio/transcriptions", map[string]string{"model": name, "language": settings.Language}
		if listener.id == "elevenlabs" {
			route, fields = "/speech-to-text", map[string]string{"model_id": name, "language_code": settings.Language, "tag_audio_events": "false"}
		} else if name == transcriptionModel {
			fields = map[string]string{"model": name, "languages[]": settings.Language}
		}
		contentType, body := upload(fields, extension, audio)
		charge := service.Charge{Name: name, Purpose: "transcription", Units: float64(len(audio)) / minuteBytes}
		return s.pay(ctx, scene, listener, charge, func() (service.Response, error) { return listener.Send(ctx, route, contentType, body) })
	}))
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "", fmt.Errorf("transcription gave no answer within %s", limit)
	case err == nil && strings.TrimSpace(heard.Text) == "":
		return "", errors.New("no words could be heard in it")
	}
	return strings.TrimSpace(heard.Text), err
}

// upload builds a form in memory, where writing cannot fail.
func upload(fields map[string]string, extension string, audio []byte) (contentType string, body []byte) {
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	for field, value := range fields {
		if value != "" {
			_ = form.WriteField(field, value)
		}
	}
	file, _ := form.CreateFormFile("file", "voice"+extension)
	_, _ = file.Write(audio)
	_ = form.Close()
	return form.FormDataContentType(), buffer.Bytes()
}
