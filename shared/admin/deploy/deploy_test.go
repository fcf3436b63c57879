package deploy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// A whole deploy is tested in localstack/e2e. These are the failures that the local host never has.

func TestAFailedStackIsReplacedAndItsFirstFailureQuoted(t *testing.T) {
	var actions []string
	status, token := "ROLLBACK_COMPLETE", ""
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action, result := r.FormValue("Action"), ""
		switch action {
		case "DescribeStacks":
			if status != "" {
				result = "<Stacks><member><StackStatus>" + status + "</StackStatus></member></Stacks>"
			}
		case "DescribeStackEvents":
			for _, event := range [][2]string{{token, "cancelled"}, {token, "quota exceeded"}, {"earlier", "old news"}} {
				result += fmt.Sprintf("<member><ClientRequestToken>%s</ClientRequestToken><LogicalResourceId>Worker</LogicalResourceId>"+
					"<ResourceStatus>CREATE_FAILED</ResourceStatus><ResourceStatusReason>%s</ResourceStatusReason></member>", event[0], event[1])
			}
			result = "<StackEvents>" + result + "</StackEvents>"
		case "DeleteStack":
			actions, status = append(actions, action), ""
		default:
			actions, status, token = append(actions, action), "ROLLBACK_COMPLETE", r.FormValue("ClientRequestToken")
		}
		fmt.Fprintf(w, "<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	}))
	defer server.Close()
	target := Target{aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}, "talaria", io.Discard}
	_, err := target.stack("").apply(t.Context(), template{body: "{}"}, nil)
	if err == nil || !strings.Contains(err.Error(), "Worker: quota exceeded") {
		t.Errorf("error = %v, want the first failure of this attempt", err)
	}
	if want := []string{"DeleteStack", "CreateStack"}; !slices.Equal(actions, want) {
		t.Errorf("actions = %v, want %v", actions, want)
	}
}

func TestAReleaseMustBeWholeAndForArm(t *testing.T) {
	dir := fstest.MapFS{
		"infra/cdk.out/data.template.json":      {Data: []byte(`{}`)},
		"infra/cdk.out/functions.template.json": {Data: []byte(`{"Parameters": {"WorkerCode": {}}}`)},
	}
	if _, err := ReadRelease(dir); err == nil || !strings.Contains(err.Error(), "dist/worker/bootstrap") {
		t.Errorf("error = %v, want the missing binary named", err)
	}
	dir["dist/worker/bootstrap"] = &fstest.MapFile{Data: []byte("not for arm64")}
	release, err := ReadRelease(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := release.CheckArchitecture(); err == nil {
		t.Error("a binary that Lambda cannot run was accepted")
	}
}

func TestWorkersLeaveRoomInTheQuota(t *testing.T) {
	for quota, want := range map[int]int{5: 2, 10: 3, 1000: 498, 10_000: 1000} {
		if got := workerConcurrency(quota); got != want {
			t.Errorf("workerConcurrency(%d) = %d, want %d", quota, got, want)
		}
	}
}

func TestStackNames(t *testing.T) {
	for name, valid := range map[string]bool{"talaria": true, "bot-2": true, "": false, "Bot": false, "a/b": false, "bot-data": false, strings.Repeat("a", 41): false} {
		if err := CheckStackName(name); (err == nil) != valid {
			t.Errorf("CheckStackName(%q) = %v", name, err)
		}
	}
}
