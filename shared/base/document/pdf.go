package document

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"talaria/shared/base/isolate"
)

// Timeout covers the slowest Read: a small function that must first compile the PDF engine.
const Timeout = 3 * time.Minute

const (
	// readingTime is when a long PDF is cut short, so that its start is not lost to the task's limit.
	readingTime = 40 * time.Second
	maxScans    = 4
	// Compiling takes about 300 MiB, which leaves no room for a file of more than largePDF bytes.
	pdfMiB   = 400
	largePDF = 8 << 20
)

// pdfOrder is a task's options. Pages count from 1, and a Last of 0 means all.
type pdfOrder struct {
	Cache       string
	First, Last int
}

var pageRange = regexp.MustCompile(`^\s*(\d{1,6})\s*(?:([-–])\s*(\d{0,6}))?\s*$`)

func (r Reader) readPDF(ctx context.Context, data []byte, pages string) (read Document, err error) {
	order := pdfOrder{Cache: r.Cache}
	if parts := pageRange.FindStringSubmatch(pages); parts != nil {
		order.First, _ = strconv.Atoi(parts[1]) // They are digits.
		if order.Last, _ = strconv.Atoi(parts[3]); parts[2] == "" {
			order.Last = order.First
		}
	} else if pages != "" {
		return read, errors.New(`pages must be one page or a range, such as "3" or "3-7"`)
	}
	options, err := json.Marshal(order)
	if err == nil && len(data) > largePDF && r.Cache != "" {
		_, err = PDFTask().Run(ctx, string(options), nil)
	}
	if err != nil {
		return read, err
	}
	out, err := PDFTask().Run(ctx, string(options), data)
	if err != nil {
		return read, err
	}
	return read, json.Unmarshal(out, &read)
}

// PDFTask is the part of Read that runs PDFium, as WebAssembly. Given no data, it only fills the cache.
func PDFTask() isolate.Task {
	return isolate.Task{Name: "pdf", Limit: 2 * time.Minute, MiB: pdfMiB, Do: func(ctx context.Context, options string, data []byte) ([]byte, error) {
		var order pdfOrder
		if err := json.Unmarshal([]byte(options), &order); err != nil {
			return nil, err
		}
		pool, err := startPDFium(ctx, order.Cache)
		if err != nil {
			return nil, fmt.Errorf("start the PDF reader: %w", err)
		}
		defer pool.Close()
		if len(data) == 0 {
			return nil, nil
		}
		debug.FreeOSMemory() // The compiler's.
		engine, err := pool.GetInstanceWithContext(ctx)
		if err != nil {
			return nil, fmt.Errorf("start the PDF reader: %w", err)
		}
		read, err := order.read(engine, data)
		if err != nil {
			return nil, err
		}
		return json.Marshal(read)
	}}
}

// startPDFium gives the engine no files, so a PDF that takes it over has gained nothing.
func startPDFium(ctx context.Context, cacheDir string) (pdfium.Pool, error) {
	runtime := wazero.NewRuntimeConfig().WithDebugInfoEnabled(false).WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling)
	config := webassembly.Config{Context: ctx, MaxTotal: 1, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard, RuntimeConfig: runtime}
	if cacheDir != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(cacheDir, "pdf-engine")); err == nil {
			cached := config
			cached.RuntimeConfig = runtime.WithCompilationCache(cache)
			if pool, err := webassembly.Init(cached); err == nil {
				return pool, nil
			}
		}
	}
	return webassembly.Init(config) // A full disk or a damaged cache only costs time.
}

func (o pdfOrder) read(engine pdfium.Pdfium, data []byte) (read Document, err error) {
	opened, err := engine.OpenDocument(&requests.OpenDocument{FileReader: bytes.NewReader(data), FileReaderSize: int64(len(data))})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return read, errors.New("the PDF needs a password; ask for a copy without one, or for the password, and open it in the terminal with Python's pypdf")
	} else if err != nil {
		return read, fmt.Errorf("the PDF is damaged (%w)", err)
	}
	count, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return read, fmt.Errorf("the PDF is damaged (%w)", err)
	}
	first, last := max(o.First, 1), min(cmp.Or(o.Last, count.PageCount), count.PageCount)
	if first > last {
		return read, fmt.Errorf("the PDF has %d pages", count.PageCount)
	}
	var text strings.Builder
	for number, began := first, time.Now(); number <= last; number++ {
		if text.Len() > maxText || time.Since(began) > readingTime {
			fmt.Fprintf(&text, "[Pages %d to %d are left out. read_file gives them with pages %q.]\n", number, last, fmt.Sprint(number, "-"))
			break
		}
		page := pdfPage{engine, requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: number - 1}}}
		fmt.Fprintf(&text, "[Page %d]\n", number)
		for _, line := range page.describe(number, &read) {
			text.WriteString(line + "\n")
		}
	}
	read.Text = text.String()
	return read, nil
}
