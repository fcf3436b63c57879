package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"talaria/shared/base/httpcall"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/service"
)

const maxPrompt = 4000

type imageArguments struct {
	Prompt      string `json:"prompt"`
	AspectRatio string `json:"aspect_ratio,omitempty" enum:"landscape,square,portrait"`
}

// drawing is a generated image, or where to fetch it.
type drawing struct {
	URL  string `json:"url"`
	Data []byte `json:"b64_json"`
}

type shape struct{ fal, openAI string }

func (s Service) generate(ctx context.Context, call tool.Call, in imageArguments) (tool.Result, error) {
	if strings.TrimSpace(in.Prompt) == "" || utf8.RuneCountInString(in.Prompt) > maxPrompt {
		return tool.Result{}, fmt.Errorf("the prompt must have 1 to %d characters", maxPrompt)
	}
	size, ok := map[string]shape{
		"landscape": {"landscape_16_9", "1536x1024"}, "square": {"square_hd", "1024x1024"}, "portrait": {"portrait_16_9", "1024x1536"},
	}[cmp.Or(strings.ToLower(in.AspectRatio), "landscape")]
	if !ok {
		return tool.Result{}, errors.New("aspect_ratio must be landscape, square or portrait")
	}
	made, err := s.draw(ctx, call.Scene, in.Prompt, size)
	if err != nil {
		return tool.Result{}, err
	}
	extension, ok := strings.CutPrefix(http.DetectContentType(made), "image/")
	if !ok {
		return tool.Result{}, errors.New("the service returned no image; it may have refused the prompt")
	}
	return s.save(ctx, call, newName(call, "image", extension), made)
}

func (s Service) draw(ctx context.Context, scene conversation.Scene, prompt string, size shape) ([]byte, error) {
	painter, err := s.painter()
	if err != nil {
		return nil, err
	}
	settings := s.Config.ImageGen
	names := painter.models(settings.OpenAI.Model, "gpt-image-1", imageModel)
	if painter.id == "fal" {
		names = []string{cmp.Or(settings.Model, "fal-ai/flux-2/klein/9b")}
	}
	made, err := service.Decode[struct{ Images, Data []drawing }](firstOffered(names, func(name string) (service.Response, error) {
		path, request := "/images/generations", map[string]any{"prompt": prompt, "size": size.openAI, "model": name}
		if painter.id == "fal" {
			// In sync mode the image comes in the answer, and is not left on a public address.
			path, request = "/"+name, map[string]any{"prompt": prompt, "image_size": size.fal, "sync_mode": true}
		}
		post := func() (service.Response, error) { return painter.PostJSON(ctx, path, request) }
		return s.pay(ctx, scene, painter, service.Charge{Name: name, Purpose: "image", Units: 1}, post)
	}))
	if all := append(made.Images, made.Data...); len(all) > 0 {
		return s.collect(ctx, painter, all[0])
	}
	return nil, err
}

// collect trusts an address only if it is on the service's own host, where a local service keeps its images.
func (s Service) collect(ctx context.Context, painter provider, made drawing) ([]byte, error) {
	if len(made.Data) > 0 || made.URL == "" {
		return made.Data, nil
	}
	if strings.HasPrefix(made.URL, "data:") {
		return inline(made.URL)
	}
	client := s.Web
	if own, err := service.Address(painter.BaseURL); err == nil && strings.HasPrefix(made.URL, own.Scheme+"://"+own.Host+"/") {
		client = httpcall.SameHost(s.Services)
	}
	response, err := service.Fetch(ctx, client, made.URL)
	return response.Body, err
}
