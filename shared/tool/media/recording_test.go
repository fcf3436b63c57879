package media

import (
	"bytes"
	"os"
	"testing"
)

// FFmpeg encoded tone.aac, and decodes tone.m4a to the same samples.
func TestRawAACIsWrappedAsM4A(t *testing.T) {
	raw, err := os.ReadFile("testdata/tone.aac")
	want, wantErr := os.ReadFile("testdata/tone.m4a")
	if err != nil || wantErr != nil {
		t.Fatal(err, wantErr)
	}
	if extension, got, err := forTranscription("file", raw); extension != ".m4a" || !bytes.Equal(got, want) || err != nil {
		t.Errorf("got %d bytes of %s, %v", len(got), extension, err)
	}
	if extension, got, _ := forTranscription("file", raw[:len(raw)-1]); extension != ".m4a" || len(got) >= len(want) {
		t.Errorf("a recording that is cut short gave %d bytes of %s", len(got), extension)
	}
}

func TestARecordingIsNamedByItsContent(t *testing.T) {
	for data, want := range map[string]string{
		"OggS": ".ogg", "\x00\x00\x00\x18ftypmp42": ".m4a", "ID3": ".mp3", "\xff\xfb\x90": ".mp3", "RIFF....WAVE": ".wav", "fLaC": ".flac", "#!AMR\n": "",
	} {
		if got, _, err := forTranscription("note.FLAC", []byte(data)); got != want || (err != nil) != (want == "") {
			t.Errorf("%q is %q (%v), want %q", data, got, err, want)
		}
	}
}
