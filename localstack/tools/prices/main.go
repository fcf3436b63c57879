// Command prices writes the built-in list of models from the copy of LiteLLM's list in its wheel. `make prices` runs it.
package main

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"talaria/shared/model/llm"
	"talaria/shared/tool/media"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// run writes the list even if a default is at fault, since the next one is to be chosen from it.
func run(arguments []string) error {
	if len(arguments) != 2 {
		return errors.New("usage: prices WHEEL OUTPUT")
	}
	wheel, err := zip.OpenReader(arguments[0])
	if err != nil {
		return err
	}
	defer wheel.Close()
	data, err := fs.ReadFile(wheel, "litellm/model_prices_and_context_window_backup.json")
	if err != nil {
		return err
	}
	version, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(arguments[0]), "litellm-"), "-")
	text, err := llm.MakeBuiltInList(data, "PyPI's litellm "+version, time.Now())
	if text == "" {
		return err
	}
	return errors.Join(err, llm.CheckListed(data, media.DefaultModels(), time.Now()), os.WriteFile(arguments[1], []byte(text), 0o600))
}
