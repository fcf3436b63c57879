package lambda

import (
	"slices"
	"strings"

	"talaria/shared/sandbox"
)

// LayerVariable holds the sandbox function's Layer in the worker's environment.
const LayerVariable = "TALARIA_SANDBOX_LAYER"

// Layer says what the sandbox function has besides Lambda's Python image.
type Layer string

// The layers.
const (
	NoLayer Layer = "none"
	// Toolbox is the one that `make sandbox-layer` builds.
	Toolbox Layer = "toolbox"
	// OwnLayer is one that the host named, of which nothing is known.
	OwnLayer Layer = "own"
)

// Inventory is empty if only a look can tell.
func (l Layer) Inventory() string {
	const image = "python3 curl"
	has := map[Layer]string{
		NoLayer: image + " pip",
		Toolbox: image + " pip uv git tar gzip unzip find xargs diff patch make which jq rg numpy pandas matplotlib openpyxl xlrd pypdf PIL",
	}[l]
	if has == "" {
		return ""
	}
	return sandbox.Inventory(append(sandbox.Programs(), sandbox.Packages()...), func(name string) bool { return slices.Contains(strings.Fields(has), name) })
}
