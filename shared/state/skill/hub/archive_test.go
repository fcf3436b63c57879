package hub

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"
)

func TestAnArchiveThatUnpacksToTooMuchIsRefused(t *testing.T) {
	for name, tc := range map[string]struct {
		entries int
		size    uint64
	}{"many": {maxEntries + 1, 0}, "large": {1, maxUnpackedBytes + 1}} {
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		for range tc.entries {
			_, _ = archive.CreateRaw(&zip.FileHeader{Name: "a", UncompressedSize64: tc.size})
		}
		_ = archive.Close()
		if _, err := unpack(out.Bytes(), ""); err == nil || !strings.Contains(err.Error(), "500 MB or 100000 files") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestATarOfNothingButHeadersIsRefused(t *testing.T) {
	var header bytes.Buffer
	archive := tar.NewWriter(&header)
	_ = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": strings.Repeat("a", 1<<19)}})
	_ = archive.Flush()
	copies := make([]io.Reader, 2*maxUnpackedBytes/header.Len()+1)
	for i := range copies {
		copies[i] = bytes.NewReader(header.Bytes())
	}
	if err := new(tree).readTar(io.MultiReader(copies...)); err == nil || !strings.Contains(err.Error(), "more than 500 MB") {
		t.Errorf("readTar = %v", err)
	}
}
