package media

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"path"
	"slices"
	"strings"
)

// forTranscription returns a recording in a form that the services take, with the extension that they go by.
// The content decides, since a voice note often has no name.
func forTranscription(name string, audio []byte) (extension string, _ []byte, err error) {
	starts := func(at int, magic string) bool { return bytes.HasPrefix(audio[min(at, len(audio)):], []byte(magic)) }
	switch {
	case starts(0, "OggS"):
		return ".ogg", audio, nil
	case starts(4, "ftyp"):
		return ".m4a", audio, nil
	case starts(8, "WAVE"):
		return ".wav", audio, nil
	case starts(0, "\x1a\x45\xdf\xa3"):
		return ".webm", audio, nil
	case starts(0, "#!AMR"), starts(0, "caff"):
		return "", nil, errors.New("it is an AMR or CAF recording, which the transcription services do not take, so please write instead")
	}
	if frames, settings := aacFrames(audio); len(frames) > 0 {
		return ".m4a", inMP4(frames, settings), nil
	}
	if starts(0, "ID3") || len(audio) > 1 && audio[0] == 0xff && audio[1]&0xe0 == 0xe0 {
		return ".mp3", audio, nil
	}
	return cmp.Or(strings.ToLower(path.Ext(name)), ".ogg"), audio, nil
}

// aacSettings are what each frame's header repeats.
type aacSettings struct{ profile, rateIndex, channels uint32 }

var aacRates = []uint32{96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350}

// aacFrames reads raw AAC (ADTS), as Signal records it. It gives no frames for anything else.
func aacFrames(data []byte) (frames [][]byte, settings aacSettings) {
	for len(data) >= 7 && data[0] == 0xff && data[1]&0xf6 == 0xf0 {
		header := 9 - 2*int(data[1]&1) // The two are a checksum.
		size := int(data[3]&3)<<11 | int(data[4])<<3 | int(data[5])>>5
		own := aacSettings{uint32(data[2]>>6) + 1, uint32(data[2] >> 2 & 15), uint32(data[2]&1)<<2 | uint32(data[3]>>6)}
		if size <= header || size > len(data) || int(own.rateIndex) >= len(aacRates) {
			break
		}
		frames, settings, data = append(frames, data[header:size]), own, data[size:]
	}
	return frames, settings
}

// inMP4 wraps AAC frames, unchanged, in the boxes of an .m4a file (ISO 14496-12 and -14).
func inMP4(frames [][]byte, s aacSettings) []byte {
	words := func(values ...uint32) (data []byte) {
		for _, value := range values {
			data = binary.BigEndian.AppendUint32(data, value)
		}
		return data
	}
	box := func(name string, parts ...[]byte) []byte {
		body := slices.Concat(parts...)
		return slices.Concat(words(uint32(8+len(body))), []byte(name), body)
	}
	const frameSamples, one = 1024, 1 << 16
	count, rate := uint32(len(frames)), aacRates[s.rateIndex]
	length, unmoved := count*frameSamples, words(one, 0, 0, 0, one, 0, 0, 0, 1<<30)
	sizes := words(0, 0, count)
	for _, frame := range frames {
		sizes = append(sizes, words(uint32(len(frame)))...)
	}
	decoder := slices.Concat(
		[]byte{3, 25, 0, 1, 0, 4, 17, 0x40, 0x15}, make([]byte, 11), // One stream, of MPEG-4 audio.
		binary.BigEndian.AppendUint16([]byte{5, 2}, uint16(s.profile<<11|s.rateIndex<<7|s.channels<<3)), []byte{6, 1, 2},
	)
	kind := box("ftyp", []byte("M4A \x00\x00\x00\x00M4A isom"))
	samples := box("stbl",
		box("stsd", words(0, 1), box("mp4a", words(0, 1, 0, 0, s.channels<<16|16, 0, rate<<16), box("esds", words(0), decoder))),
		box("stts", words(0, 1, count, frameSamples)), box("stsc", words(0, 1, 1, count, 1)), box("stsz", sizes),
		box("stco", words(0, 1, uint32(len(kind)+8))),
	)
	return slices.Concat(kind, box("mdat", frames...), box("moov",
		box("mvhd", words(0, 0, 0, rate, length, one, 1<<24, 0, 0), unmoved, words(0, 0, 0, 0, 0, 0, 2)),
		box("trak",
			box("tkhd", words(3, 0, 0, 1, 0, length, 0, 0, 0, 1<<24), unmoved, words(0, 0)),
			box("mdia",
				box("mdhd", words(0, 0, 0, rate, length, 0x55c4<<16)), box("hdlr", words(0, 0), []byte("soun"), make([]byte, 13)),
				box("minf", box("smhd", words(0, 0)), box("dinf", box("dref", words(0, 1), box("url ", words(1)))), samples),
			),
		),
	))
}
