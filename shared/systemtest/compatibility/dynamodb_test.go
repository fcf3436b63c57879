package compatibility

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/google/go-cmp/cmp"

	"talaria/shared/store"
	"talaria/shared/store/cloud"
)

// row is an item as DynamoDB's protocol has it: each attribute's type and value.
type row map[string]map[string]string

// deployment is a table that keeps rows as they came, beside the parameter that seals private variables.
type deployment struct {
	mu   sync.Mutex
	rows []row
}

func (d *deployment) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var request struct {
		Item, Key row
		Path      string
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	found := slices.IndexFunc(d.rows, func(stored row) bool { return cmp.Equal(request.Key, row{"pk": stored["pk"], "sk": stored["sk"]}) })
	switch {
	case request.Path == "/talaria/stack/_hosted/private":
		fmt.Fprintf(w, `{"Parameters":[{"Name":"%s/KEY","Value":"%s"}]}`, request.Path, strings.Repeat("5a", 32))
	case found >= 0:
		_ = json.NewEncoder(w).Encode(map[string]row{"Item": d.rows[found]}) // The client reports a broken answer.
	case request.Item != nil:
		d.rows = append(d.rows, request.Item)
		fallthrough
	default:
		fmt.Fprint(w, "{}")
	}
}

func (d *deployment) open(t *testing.T) store.Store {
	server := httptest.NewServer(d)
	t.Cleanup(server.Close)
	return cloud.New(
		aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")},
		cloud.Resources{Table: "table", SecretsPath: "/talaria/stack"})
}

// samples use every attribute between them.
func samples() []store.Item {
	at := time.Date(2200, 1, 2, 3, 4, 5, 0, time.UTC)
	return []store.Item{
		{Key: store.Key{Partition: "main/sample", Sort: "text"}, Version: 3, Data: []byte("text"), Due: at.Add(time.Millisecond), Expires: at},
		{Key: store.Key{Partition: "ada/sample", Sort: "bytes"}, Count: 7, Data: []byte{0xff, 0}},
	}
}

// deployedRows are the samples and a hosted agent's sealed secret, as this release writes them.
func deployedRows(t *testing.T) []row {
	var d deployment
	st := d.open(t)
	for _, item := range samples() {
		must(t, st.Table.Commit(t.Context(), store.Put(item)))
	}
	must(t, st.Secrets.Set(t.Context(), "ada", store.Private, "SAMPLE_KEY", "open sesame"))
	return d.rows
}

func TestDynamoDBsRowsAndASealedSecretOpen(t *testing.T) {
	st := (&deployment{rows: parse[[]row](t, fixture+"dynamodb.json")}).open(t)
	for _, want := range samples() {
		got, err := st.Table.Get(t.Context(), want.Key)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(err, diff)
		}
	}
	if variables, err := st.Secrets.Read(t.Context(), "ada", store.Private); variables["SAMPLE_KEY"] != "open sesame" {
		t.Errorf("the sealed variables = %v, %v", variables, err)
	}
}

// A table that exists has its indexes and its expiry on these attributes, so writing others would lose work in silence.
func TestNewRowsStillFitADeployedTable(t *testing.T) {
	written := deployedRows(t)
	for i, old := range parse[[]row](t, fixture+"dynamodb.json")[:len(samples())] {
		for name, want := range old {
			if !cmp.Equal(written[i][name], want) {
				t.Errorf("%s = %v, want %v", name, written[i][name], want)
			}
		}
	}
	if cloud.DueIndex != "due" || cloud.AgentIndex != "hosted" {
		t.Errorf("the indexes are now %s and %s", cloud.DueIndex, cloud.AgentIndex)
	}
}
