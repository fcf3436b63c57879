package transfer_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"talaria/shared/admin/transfer"
)

func TestAnImportSkipsWhatIsTooDeepOrTooLong(t *testing.T) {
	for _, tc := range []struct{ file, text, want string }{
		{"config.yaml", strings.Repeat("{a: ", 9000) + "b" + strings.Repeat("}", 9000), "nested over 32 deep"},
		{"config.yaml", strings.Repeat("# a\n", 100_000), "over the limit"},
		{"talaria/records.jsonl", `{"format": 1}` + "\n" + `{"data": "` + strings.Repeat("a", 5<<20) + `"}`, "is over 4194304 bytes"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, tc.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(tc.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, report := newPlace(t).take(t, dir, "main"); !strings.Contains(report, tc.want) {
			t.Errorf("%s gave %.300s, want %q", tc.file, report, tc.want)
		}
	}
}

func TestABackupThatUnpacksToTooMuchIsRefused(t *testing.T) {
	for _, tc := range []struct {
		entries int
		size    uint64
		want    string
	}{{1_000_001, 0, "over 1000000 entries"}, {1, 8<<30 + 1, "over 8 GB"}} {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		for range tc.entries {
			_, _ = archive.CreateRaw(&zip.FileHeader{Name: "a", UncompressedSize64: tc.size})
		}
		_ = archive.Close()
		path := filepath.Join(t.TempDir(), "backup.zip")
		if err := os.WriteFile(path, packed.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := transfer.Open(path); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("Open = %v, want %q", err, tc.want)
		}
	}
}
