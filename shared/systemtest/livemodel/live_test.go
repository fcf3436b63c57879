//go:build live

// Package livemodel tests against a real model under llama-server. Run it with `make test-live`.
package livemodel

import (
	"errors"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/llm"
)

const (
	root   = "../../../"
	window = 4096
)

// providers are those whose dialects llama-server speaks: three of the four.
func providers() []string { return []string{"custom", "openai", "anthropic"} }

func complete(t *testing.T, url string, request llm.Request) (llm.Response, error) {
	cfg := &config.Config{Settings: config.Defaults(), Env: config.Env{"OPENAI_BASE_URL": url, "ANTHROPIC_BASE_URL": url, "OPENAI_API_KEY": "x", "ANTHROPIC_API_KEY": "x"}}
	return llm.New(llm.Options{Config: cfg}).Complete(t.Context(), request)
}

func startServer(t *testing.T, flags ...string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	listener.Close()
	server := exec.CommandContext(t.Context(), root+".tools/llama/bin/llama-server", "--model", root+".tools/smollm2.gguf", "--offline",
		"--host", "127.0.0.1", "--port", port, "--ctx-size", strconv.Itoa(window), "--parallel", "1", "--threads", "1", "--temp", "0", "--jinja")
	server.Args = append(server.Args, flags...)
	if err := server.Start(); err != nil {
		t.Fatalf("%v; run `make test-live`", err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // The context has killed it.
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		if response, err := http.Get("http://" + address + "/health"); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return "http://" + address + "/v1"
			}
		}
	}
	t.Fatal("llama-server did not become healthy in a minute")
	return ""
}

func TestARealModel(t *testing.T) {
	const question = "What is the capital of France?"
	url := startServer(t)
	ask := func(t *testing.T, name, text string) (llm.Response, error) {
		return complete(t, url, llm.Request{
			Model: name, MaxOutput: 24, System: []string{"Answer briefly."}, Messages: []model.Message{{Role: model.User, Text: text}},
		})
	}

	for _, provider := range providers() {
		t.Run("answers as "+provider, func(t *testing.T) {
			got, err := ask(t, provider+":smollm2", question)
			t.Logf("%q %+v", got.Message.Text, got.Usage)
			if err != nil || !strings.Contains(got.Message.Text, "Paris") {
				t.Errorf("want Paris; error: %v", err)
			}
		})
	}
	t.Run("names its window when a prompt is too long", func(t *testing.T) {
		_, err := ask(t, "custom:smollm2", strings.Repeat("word ", 2*window))
		if overflow, ok := errors.AsType[*llm.OverflowError](err); !ok || overflow.Window != window {
			t.Errorf("error = %#v, want an overflow of %d", err, window)
		}
	})
	t.Run("answers through the built command", func(t *testing.T) {
		home := t.TempDir()
		talaria := func(args ...string) string {
			command := exec.CommandContext(t.Context(), root+"bin/talaria", args...)
			command.Env = []string{"TALARIA_HOME=" + home, "TALARIA_MODEL=custom:smollm2", "OPENAI_BASE_URL=" + url, "AWS_EC2_METADATA_DISABLED=true"}
			command.Stderr = t.Output()
			out, err := command.Output()
			if err != nil {
				t.Fatalf("talaria %q: %v", args, err)
			}
			return string(out)
		}
		talaria("config", "set", "model.max_tokens", "48")
		answer := talaria("chat", "-q", question)
		t.Logf("%q", answer)
		if !strings.Contains(answer, "Paris") {
			t.Error("want Paris")
		}
	})
}
