package llm

import (
	"bytes"
	"context"
	"image"
	_ "image/gif" // Decoders for the formats that people send.
	"image/jpeg"
	_ "image/png"
	"slices"
	"strings"
	"time"

	_ "golang.org/x/image/bmp"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp"

	"talaria/shared/base/isolate"
	"talaria/shared/model"
)

// The strictest of the providers' limits.
const (
	maxImageEdge  = 2000
	maxImageBytes = 3_500_000
	maxImages     = 20
	maxImageTotal = 14_000_000
	// maxImagePixels bounds the memory that decoding takes.
	maxImagePixels = 26_000_000
)

const (
	unreadableImageNote = "[An image was here, but it is damaged, too large or in a format that cannot be shown.]"
	oldImageNote        = "[An image was here. It is left out to make room for newer ones.]"
	refusedImageNote    = "[An image was here, but the model could not take it.]"
)

// fitImages shrinks images in place, and leaves a note for each that cannot be sent. The newest have priority.
func fitImages(messages []model.Message) {
	count, total := 0, 0
	for i, m := range slices.Backward(messages) {
		var kept []model.Image
		for _, original := range m.Images {
			note := oldImageNote
			if count < maxImages {
				fitted, ok := FitImage(original)
				if ok && total+len(fitted.Data) <= maxImageTotal {
					kept, count, total = append(kept, fitted), count+1, total+len(fitted.Data)
					continue
				}
				if !ok {
					note = unreadableImageNote
				}
			}
			messages[i].Text = strings.TrimSpace(messages[i].Text + "\n\n" + note)
		}
		messages[i].Images = kept
	}
}

// Shrunk fits images before they are stored, which spares every later request that work.
// One that cannot be shown keeps no data, and a request has a note in its place.
func Shrunk(images ...model.Image) (fitted []model.Image) {
	for _, original := range images {
		small, ok := FitImage(original)
		if !ok {
			small = model.Image{MediaType: original.MediaType}
		}
		fitted = append(fitted, small)
	}
	return fitted
}

// FitImage shrinks an image to what every provider takes. It goes by the bytes, since the stated media type is often wrong.
func FitImage(original model.Image) (model.Image, bool) {
	size, format, err := image.DecodeConfig(bytes.NewReader(original.Data))
	if err != nil || min(size.Width, size.Height) < 1 || size.Width > maxImagePixels/size.Height {
		return model.Image{}, false
	}
	edge := max(size.Width, size.Height)
	if edge <= maxImageEdge && len(original.Data) <= maxImageBytes && format != "bmp" {
		return model.Image{MediaType: "image/" + format, Data: original.Data}, true
	}
	shrunk, err := ShrinkTask().Run(context.Background(), "", original.Data)
	return model.Image{MediaType: "image/jpeg", Data: shrunk}, err == nil && len(shrunk) <= maxImageBytes
}

// ShrinkTask is the part of FitImage that decodes.
func ShrinkTask() isolate.Task {
	return isolate.Task{Name: "image", Limit: 20 * time.Second, Do: shrink}
}

func shrink(_ context.Context, _ string, data []byte) ([]byte, error) {
	source, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	size := source.Bounds().Size()
	edge := max(size.X, size.Y, 1)
	target := min(edge, maxImageEdge)
	canvas := image.NewRGBA(image.Rect(0, 0, max(size.X*target/edge, 1), max(size.Y*target/edge, 1)))
	draw.Draw(canvas, canvas.Bounds(), image.White, image.Point{}, draw.Src) // JPEG has no transparency.
	draw.ApproxBiLinear.Scale(canvas, canvas.Bounds(), source, source.Bounds(), draw.Over, nil)
	var encoded bytes.Buffer
	err = jpeg.Encode(&encoded, canvas, &jpeg.Options{Quality: 80})
	return encoded.Bytes(), err
}
