//go:build live

// Package livematrix tests the Matrix adapter against a real Synapse. Run it with `make test-live`.
package livematrix

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"talaria/localstack/process"
)

const (
	root      = "../../../"
	clientAPI = "/_matrix/client/v3"
)

// These settings keep Synapse on loopback, with no federation, key server or statistics.
const settings = `server_name: m.test
report_stats: false
listeners: [{port: %[1]s, bind_addresses: [127.0.0.1], type: http, resources: [{names: [client]}]}]
federation_domain_whitelist: []
trusted_key_servers: []
database: {name: sqlite3, args: {database: %[2]s/synapse.db}}
media_store_path: %[2]s/media
signing_key: ed25519 test %[3]s
macaroon_secret_key: %[3]s
bcrypt_rounds: 4
enable_registration: true
enable_registration_without_verification: true
rc_registration: &unlimited {per_second: 1000, burst_count: 1000}
rc_message: *unlimited
rc_room_creation: *unlimited
rc_invites: {per_room: *unlimited, per_user: *unlimited, per_issuer: *unlimited}
`

type object = map[string]any

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a program until the test ends, and waits for it to listen on address.
func start(t *testing.T, address string, env []string, command ...string) *process.Process {
	log := filepath.Join(t.TempDir(), "log")
	started, err := process.Start(log, env, command...)
	must(t, err)
	t.Cleanup(func() {
		if started.Stop(); t.Failed() {
			t.Log(process.Tail(log))
		}
	})
	must(t, started.AwaitListening(t.Context(), address))
	return started
}

func freeAddress(t *testing.T) string {
	addresses, err := process.FreeAddresses(1)
	must(t, err)
	return addresses[0]
}

func startSynapse(t *testing.T) (url string) {
	address, dir, seed := freeAddress(t), t.TempDir(), make([]byte, 32)
	_, port, _ := net.SplitHostPort(address)
	rand.Read(seed)
	file := filepath.Join(dir, "homeserver.yaml")
	must(t, os.WriteFile(file, fmt.Appendf(nil, settings, port, dir, base64.RawStdEncoding.EncodeToString(seed)), 0o600))
	python, err := filepath.Abs(root + ".tools/synapse/bin/python")
	must(t, err)
	start(t, address, []string{"HOME=" + dir}, python, "-m", "synapse.app.homeserver", "--config-path", file)
	return "http://" + address
}

// person is a Matrix client that shares no code with the adapter.
type person struct {
	server string
	ID     string `json:"user_id"`
	Token  string `json:"access_token"`
}

type event struct {
	ID      string `json:"event_id"`
	Type    string
	Sender  string
	Content struct {
		Kind      string `json:"msgtype"`
		Body, URL string
		HTML      string `json:"formatted_body"`
		Relation  struct {
			Type  string `json:"rel_type"`
			Event string `json:"event_id"`
		} `json:"m.relates_to"`
	}
}

func register(t *testing.T, server, name string) person {
	p := person{server: server}
	p.call(t, http.MethodPost, "/register", object{"username": name, "password": rand.Text(), "auth": object{"type": "m.login.dummy"}}, &p)
	return p
}

func (p person) request(t *testing.T, method, path string, body []byte) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, p.server+path, bytes.NewReader(body))
	must(t, err)
	if request.Header.Set("Content-Type", "text/plain"); p.Token != "" {
		request.Header.Set("Authorization", "Bearer "+p.Token)
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %d %s %v", method, path, response.StatusCode, data, err)
	}
	return data
}

func (p person) call(t *testing.T, method, path string, body object, answer any) {
	t.Helper()
	data, err := json.Marshal(body)
	must(t, err)
	must(t, json.Unmarshal(p.request(t, method, clientAPI+path, data), answer))
}

func (p person) createRoom(t *testing.T, options object) string {
	var room struct {
		ID string `json:"room_id"`
	}
	p.call(t, http.MethodPost, "/createRoom", options, &room)
	return room.ID
}

// act joins a room, or changes who else is in it.
func (p person) act(t *testing.T, room, action string, body object) {
	p.call(t, http.MethodPost, "/rooms/"+room+"/"+action, body, new(object))
}

func text(body string) object { return object{"msgtype": "m.text", "body": body} }

func (p person) send(t *testing.T, room string, content object) (id string) {
	var sent event
	p.call(t, http.MethodPut, "/rooms/"+room+"/send/m.room.message/"+rand.Text(), content, &sent)
	return sent.ID
}

// heard lists the messages of others that hold some words.
func (p person) heard(t *testing.T, room, words string) []event {
	var page struct{ Chunk []event }
	p.call(t, http.MethodGet, "/rooms/"+room+"/messages?dir=b&limit=200", nil, &page)
	return slices.DeleteFunc(page.Chunk, func(e event) bool {
		return e.Type != "m.room.message" || e.Sender == p.ID || !strings.Contains(e.Content.Body, words)
	})
}

func (p person) await(t *testing.T, room, words string) event {
	t.Helper()
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		if found := p.heard(t, room, words); len(found) > 0 {
			return found[0]
		}
	}
	t.Fatalf("no message holds %q; the room has %+v", words, p.heard(t, room, ""))
	return event{}
}

func (p person) wantCount(t *testing.T, room, words string, want int) {
	t.Helper()
	if found := p.heard(t, room, words); len(found) != want {
		t.Errorf("%d messages hold %q, want %d: %+v", len(found), words, want, found)
	}
}
