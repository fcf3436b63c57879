package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/slack/slacktest"
	"talaria/shared/sandbox/lambda"
	"talaria/shared/store/cloud"
)

type object = channeltest.Object

// slowAWS answers every call after 10 ms, as an empty table, a queue and a shelf with Slack's secret would.
func slowAWS(calls *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		time.Sleep(awsLatency)
		answer := object{}
		switch target := r.Header.Get("X-Amz-Target"); {
		case strings.HasSuffix(target, "GetParametersByPath"):
			answer["Parameters"] = []object{{"Name": "/SLACK_SIGNING_SECRET", "Value": slacktest.Secret}, {"Name": "/SLACK_ALLOWED_USERS", "Value": "U1"}}
		case strings.HasSuffix(target, "UpdateItem"):
			answer["Attributes"] = object{"count": object{"N": "1"}}
		}
		channeltest.Answer(w, http.StatusOK, answer)
	}
}

// coldRun is what a new process of a function took until it asked for an event, and until it had answered it.
type coldRun struct {
	ready, done time.Duration
	answer      string
}

// invokeCold plays Lambda's runtime API for one start. With no event, it ends once the function is ready.
func invokeCold(b *testing.B, binary, awsURL, event string) (run coldRun) {
	ready, answers := make(chan time.Time, 1), make(chan string, 1)
	var asked atomic.Bool
	runtime := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader(http.StatusAccepted)
			answers <- string(body)
			return
		}
		first := !asked.Swap(true)
		if first {
			ready <- time.Now()
		}
		if !first || event == "" {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", "1")
		w.Header().Set("Lambda-Runtime-Deadline-Ms", "9999999999999")
		_, _ = io.WriteString(w, event)
	}))
	defer runtime.Close()
	function := exec.CommandContext(b.Context(), binary)
	function.Env, function.Stderr = functionVariables(runtime.Listener.Addr().String(), awsURL), b.Output()
	began := time.Now()
	must(b, function.Start())
	defer func() { _, _ = function.Process.Kill(), function.Wait() }()
	run.ready = receive(b, ready).Sub(began)
	if event != "" {
		run.answer = receive(b, answers)
		run.done = time.Since(began)
	}
	return run
}

func functionVariables(runtimeAddress, awsURL string) []string {
	env := []string{
		"AWS_LAMBDA_RUNTIME_API=" + runtimeAddress, "AWS_LAMBDA_FUNCTION_MEMORY_SIZE=256", "AWS_ENDPOINT_URL=" + awsURL, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=x", "AWS_SECRET_ACCESS_KEY=x", "AWS_EC2_METADATA_DISABLED=true", lambda.Variable + "=unused",
	}
	for _, field := range new(cloud.Resources).Fields() {
		env = append(env, field.Variable+"=unused")
	}
	return env
}

func receive[T any](b *testing.B, from <-chan T) (value T) {
	b.Helper()
	select {
	case value = <-from:
	case <-time.After(10 * time.Second):
		b.Fatal("nothing came in 10 seconds")
	}
	return value
}

// BenchmarkColdStart times the real functions from the start of their process until they ask for their first event.
func BenchmarkColdStart(b *testing.B) {
	const startsInARound = 20
	aws := httptest.NewServer(http.NotFoundHandler())
	defer aws.Close()
	for _, name := range []string{"webhook", "worker"} {
		b.Run(name, func(b *testing.B) {
			function, empty := build(b, "talaria/functions/"+name), build(b, floors+"empty"+name)
			var ours, floor samples
			for b.Loop() {
				for range startsInARound {
					ours = append(ours, millis(invokeCold(b, function, aws.URL, "").ready))
					floor = append(floor, millis(invokeCold(b, empty, aws.URL, "").ready))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.median(), "ms")
			b.ReportMetric(floor.median(), "floor-ms")
			atMost(b, fmt.Sprintf("%.1f ms over an empty function's %.1f", ours.median(), floor.median()), ours.median()/floor.median(), 1.5)
		})
	}
}

// BenchmarkColdAcknowledgement times the real webhook from the start of its process to its answer to a Slack message.
func BenchmarkColdAcknowledgement(b *testing.B) {
	binary := build(b, "talaria/functions/webhook")
	var calls atomic.Int64
	aws := httptest.NewServer(slowAWS(&calls))
	defer aws.Close()
	body := slacktest.Callback(object{"type": "message", "channel": "D1", "user": "U1", "ts": "1.1", "text": "hi"})
	proof := slacktest.Sign(b, "/", body).Header
	event := channeltest.JSON(object{
		"rawPath": "/hooks/main/slack", "body": body, "requestContext": object{"http": object{"method": "POST"}},
		"headers": object{"x-slack-signature": proof.Get("X-Slack-Signature"), "x-slack-request-timestamp": proof.Get("X-Slack-Request-Timestamp")},
	})
	var took samples
	for b.Loop() {
		run := invokeCold(b, binary, aws.URL, event)
		if !strings.Contains(run.answer, `"statusCode":200`) {
			b.Fatalf("the function answered %s", run.answer)
		}
		took = append(took, millis(run.done))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(calls.Load())/float64(b.N), "calls")
	atMost(b, "milliseconds", took.median(), 300)
}
