package llm

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"

	"talaria/shared/base/isolate"
	"talaria/shared/model"
)

func TestMain(m *testing.M) {
	isolate.Serve(os.Args, ShrinkTask())
	m.Run()
}

func TestAnEndlessAnswerIsGivenUpOn(t *testing.T) {
	scenario(t, "over the limit", func(t *testing.T) {
		local(t, reply{Text: strings.Repeat(strings.Repeat("a", 100_000)+" ", 22)}).wantRefusal(withTools(user("hi")), "over 2 MiB")
	})
}

func TestALongAnswerIsShownInLongerStridesAndEndsWhole(t *testing.T) {
	scenario(t, "many words", func(t *testing.T) {
		text, request := strings.Repeat("word ", 10_000)+"end", withTools(user("hi"))
		previews, last := 0, ""
		request.OnText = func(soFar string) { previews, last = previews+1, soFar }
		local(t, reply{Text: text}).ask(request)
		if previews > 1000 || last != text {
			t.Errorf("%d previews, and the last has %d of %d bytes", previews, len(last), len(text))
		}
	})
}

func TestDeeplyNestedArgumentsDoNotRunAndAreNotKept(t *testing.T) {
	for depth, want := range map[int]bool{model.MaxJSONDepth - 1: true, model.MaxJSONDepth: false, 9998: false} {
		call := model.Call{Arguments: `{"a":` + strings.Repeat("[", depth) + `"[[\"[["` + strings.Repeat("]", depth) + "}"}
		if checkCall(&call, false); (call.Problem == "") != want || (call.Arguments != "{}") != want {
			t.Errorf("%d lists gave %q and %.20q", depth, call.Problem, call.Arguments)
		}
	}
}

func TestAnEventThatIsDeeplyNestedIsRefused(t *testing.T) {
	scenario(t, "deep", func(t *testing.T) {
		local(t, reply{Raw: `data: {"a":` + strings.Repeat("[", 9990) + strings.Repeat("]", 9990) + "}\n\n"}).wantRefusal(withTools(user("hi")), "nested over 256")
	})
}

func TestAnImageIsRefusedByItsHeader(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	header := file.Bytes()[12:33] // The chunk's name, width, height, five bytes more, and checksum.
	binary.BigEndian.PutUint32(header[4:], 100_000)
	binary.BigEndian.PutUint32(header[8:], 100_000)
	binary.BigEndian.PutUint32(header[17:], crc32.ChecksumIEEE(header[:17]))
	if size, _, err := image.DecodeConfig(bytes.NewReader(file.Bytes())); size.Width != 100_000 {
		t.Fatal(size, err)
	}
	if _, ok := FitImage(model.Image{Data: file.Bytes()}); ok {
		t.Error("an image of ten gigapixels was taken")
	}
}
