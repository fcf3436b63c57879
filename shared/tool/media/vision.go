package media

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"strings"
	"time"

	"talaria/shared/base/document"
	"talaria/shared/base/isolate"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/service"
)

const (
	visionTask = "vision"
	maxPixels  = 26_000_000
)

type visionArguments struct {
	ImageURL string `json:"image_url" jsonschema:"A web address, a path or a data: URL"`
	Question string `json:"question"`
	Region   []int  `json:"region,omitempty" jsonschema:"Left, top, right and bottom, in pixels, of a part to look at closely"`
}

func (s Service) analyze(ctx context.Context, call tool.Call, in visionArguments) (tool.Result, error) {
	data, taint, err := s.load(ctx, call.Scene, strings.TrimSpace(in.ImageURL))
	if err != nil {
		return tool.Result{}, err
	}
	if err := document.Unreadable(data); err != nil {
		return tool.Result{}, err
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || size.Width > maxPixels/max(size.Height, 1) {
		return tool.Result{}, fmt.Errorf("that is not a PNG, JPEG, GIF, WebP or BMP image of at most %d megapixels; convert it in the terminal", maxPixels/1_000_000)
	}
	picture := model.Image{MediaType: "image/" + format, Data: data}
	if len(in.Region) > 0 {
		if picture, err = crop(ctx, data, in.Region); err != nil {
			return tool.Result{}, err
		}
	}
	result, err := s.Look(ctx, call, picture, in.Question)
	result.Taint = taint
	return result, err
}

func (s Service) load(ctx context.Context, scene conversation.Scene, source string) (data []byte, taint string, err error) {
	switch scheme, _, _ := strings.Cut(source, ":"); strings.ToLower(scheme) {
	case "data":
		data, err = inline(source)
		return data, "", err
	case "http", "https":
		response, err := service.Fetch(ctx, s.Web, source)
		if err != nil {
			return nil, "", err
		}
		return response.Body, response.URL.Hostname(), nil
	default:
		data, err = sandbox.ReadFile(ctx, s.Workspace(scene), strings.TrimPrefix(strings.TrimPrefix(source, "MEDIA:"), "file://"))
		return data, "", err
	}
}

func inline(dataURL string) ([]byte, error) {
	_, encoded, _ := strings.Cut(dataURL, ",")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, errors.New("the data: URL is not valid base64")
	}
	return data, nil
}

func crop(ctx context.Context, data []byte, region []int) (model.Image, error) {
	cropped, err := CropTask().Run(ctx, fmt.Sprint(region), data)
	return model.Image{MediaType: "image/png", Data: cropped}, err
}

// CropTask cuts a region, written as [left top right bottom], out of an image.
func CropTask() isolate.Task { return isolate.Task{Name: "crop", Limit: 20 * time.Second, Do: cutOut} }

func cutOut(_ context.Context, region string, data []byte) ([]byte, error) {
	whole, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the image is damaged: %w", err)
	}
	var part image.Rectangle
	_, err = fmt.Sscanf(region, "[%d %d %d %d]", &part.Min.X, &part.Min.Y, &part.Max.X, &part.Max.Y)
	if part = part.Canon().Intersect(whole.Bounds()); err != nil || part.Empty() {
		return nil, fmt.Errorf("the region must be left, top, right and bottom, within %d by %d pixels", whole.Bounds().Dx(), whole.Bounds().Dy())
	}
	canvas := image.NewRGBA(part)
	draw.Draw(canvas, part, whole, part.Min, draw.Src)
	var encoded bytes.Buffer
	err = png.Encode(&encoded, canvas)
	return encoded.Bytes(), err
}

// Look has the auxiliary vision model answer, if there is one, and otherwise shows the turn's own model the image.
func (s Service) Look(ctx context.Context, call tool.Call, picture model.Image, question string) (tool.Result, error) {
	picture, ok := llm.FitImage(picture)
	if !ok {
		return tool.Result{}, errors.New("the image is damaged or too large to be shown")
	}
	if side := s.Config.Auxiliary[visionTask]; side.Model+side.BaseURL == "" {
		return tool.Result{Text: "The image is attached. Answer from it: " + question, Images: []model.Image{picture}}, nil
	}
	response, err := s.Complete(ctx, llm.Request{
		Task: visionTask, MaxOutput: 2000,
		Messages: []model.Message{{Role: model.User, Text: "Say briefly what this image shows, then answer: " + question, Images: []model.Image{picture}}},
		For:      call.Account(visionTask),
	})
	if err != nil {
		return tool.Result{}, fmt.Errorf("ask the vision model: %w", err)
	}
	return tool.JSON(map[string]string{"analysis": response.Message.Text})
}
