package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const floors = "./testdata/"

// build compiles a program as a release does.
func build(b *testing.B, pkg string) string {
	b.Helper()
	binary := filepath.Join(b.TempDir(), filepath.Base(pkg))
	tool := exec.CommandContext(b.Context(), "go", "build", "-tags", "lambda.norpc", "-ldflags", "-s -w", "-o", binary, pkg)
	tool.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := tool.CombinedOutput(); err != nil {
		b.Fatalf("build %s: %v: %s", pkg, err, output)
	}
	return binary
}

// program is a command line with a home of its own, and what its runs took.
type program struct {
	measure, dir string
	command, env []string
	// answer must be in what it prints.
	answer string

	millis, mebibytes samples
}

func (p *program) run(b *testing.B) {
	b.Helper()
	figures := filepath.Join(p.dir, "..", "figures")
	run := exec.CommandContext(b.Context(), p.measure, append([]string{figures}, p.command...)...)
	var printed, complaints bytes.Buffer
	run.Dir, run.Env, run.Stdout, run.Stderr = p.dir, p.env, &printed, &complaints
	if err := run.Run(); err != nil || !strings.Contains(printed.String(), p.answer) {
		b.Fatalf("%s: %v\n%s%s", p.command[0], err, &printed, &complaints)
	}
	text, err := os.ReadFile(figures)
	must(b, err)
	var took time.Duration
	var peak float64
	_, err = fmt.Sscan(string(text), &took, &peak)
	must(b, err)
	p.millis, p.mebibytes = append(p.millis, millis(took)), append(p.mebibytes, peak/mebibyte)
}

// warm runs it once unmeasured, which sets up its home and fills the file cache.
func (p *program) warm(b *testing.B) *program {
	b.Helper()
	p.run(b)
	p.millis, p.mebibytes = nil, nil
	return p
}

// newProgram names the model as the proxy too, which refuses whatever would leave the machine.
func newProgram(b *testing.B, model *instantModel, command ...string) (p *program, home string) {
	root := b.TempDir()
	p = &program{measure: build(b, floors+"measure"), dir: filepath.Join(root, "work"), command: command, answer: answer, env: []string{
		"PATH=/usr/bin:/bin", "HOME=" + root, "AWS_EC2_METADATA_DISABLED=true", "DO_NOT_TRACK=1",
		"HTTP_PROXY=" + model.URL, "HTTPS_PROXY=" + model.URL, "NO_PROXY=127.0.0.1",
	}}
	home = filepath.Join(root, "home")
	must(b, os.Mkdir(home, 0o700))
	must(b, os.Mkdir(p.dir, 0o700))
	for step := range toolSteps {
		must(b, os.WriteFile(filepath.Join(p.dir, fmt.Sprint(step, ".txt")), fmt.Appendln(nil, "note", step), 0o600))
	}
	return p, home
}

func talaria(b *testing.B, model *instantModel) *program {
	p, home := newProgram(b, model, build(b, "talaria/cmd/talaria"), "chat", "--yolo", "-q", "ping")
	p.env = append(p.env, "TALARIA_HOME="+home, "TALARIA_MODEL=custom:instant", "OPENAI_BASE_URL="+model.URL+"/v1")
	must(b, os.WriteFile(filepath.Join(home, "config.yaml"), []byte(pricedModel), 0o600))
	return p
}

// hermes is nil unless HERMES names its program. Its -z is the quickest of its ways to run one turn.
func hermes(b *testing.B, model *instantModel) *program {
	path := os.Getenv("HERMES")
	if path == "" {
		fmt.Printf("%s: HERMES is not set, so Hermes is left out\n", b.Name())
		return nil
	}
	p, home := newProgram(b, model, path, "--yolo", "-z", "ping")
	p.env = append(p.env, "HERMES_HOME="+home)
	must(b, os.WriteFile(filepath.Join(home, "config.yaml"), fmt.Appendf(nil, `
model: {provider: custom, default: instant, base_url: "%s/v1", api_key: unused, context_length: 200000}
security: {tirith_enabled: false, allow_lazy_installs: false}
model_catalog: {enabled: false}
memory: {nudge_interval: 0}
skills: {creation_nudge_interval: 0}
`, model.URL), 0o600))
	return p
}
