package runner

import (
	"os"
	"path"
)

const (
	// Python is the version of the function's runtime.
	Python = "3.13"
	// LayerPackages is where Lambda's layers keep Python packages.
	LayerPackages = "/opt/python"

	packagesLink = ".local/lib/python" + Python + "/site-packages/layer.pth"
)

// linkPackages puts the layer's packages on Python's path, behind those that pip installs in the workspace.
// PYTHONPATH would put them first, in virtual environments too, and be lost to a command that sets it.
func (r *Runner) linkPackages(root *os.Root) error {
	if _, err := os.Stat(r.Packages); err != nil {
		return nil // There is no such layer.
	}
	if linked, _ := root.ReadFile(packagesLink); string(linked) == r.Packages {
		return nil
	}
	if err := root.MkdirAll(path.Dir(packagesLink), 0o755); err != nil {
		return err
	}
	return root.WriteFile(packagesLink, []byte(r.Packages), 0o644)
}
