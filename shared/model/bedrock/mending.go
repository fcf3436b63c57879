package bedrock

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"talaria/shared/model/wire"
)

// mendingClient passes each event through a wire.Mender before the SDK decodes it.
type mendingClient struct{ *http.Client }

func (c mendingClient) Do(request *http.Request) (*http.Response, error) {
	response, err := c.Client.Do(request)
	switch {
	case err != nil || response.StatusCode != http.StatusOK:
	case !strings.HasSuffix(request.URL.Path, "-stream"):
		response.Body = http.MaxBytesReader(nil, response.Body, wire.MaxEventBytes)
	default:
		response.Body = &mendedFrames{ReadCloser: response.Body, decoder: eventstream.NewDecoder(), encoder: eventstream.NewEncoder()}
	}
	return response, err
}

type mendedFrames struct {
	io.ReadCloser
	decoder *eventstream.Decoder
	encoder *eventstream.Encoder
	mender  wire.Mender
	ready   bytes.Buffer
}

func (f *mendedFrames) Read(into []byte) (int, error) {
	if f.ready.Len() == 0 {
		frame, err := f.decoder.Decode(f.ReadCloser, nil)
		if err != nil {
			return 0, err
		}
		frame.Payload = f.mender.Mend(frame.Payload)
		if err := f.encoder.Encode(&f.ready, frame); err != nil {
			return 0, err
		}
	}
	return f.ready.Read(into)
}
