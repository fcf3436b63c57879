package deploy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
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
	for quota, want := range map[int]shares{5: {2, 2}, 10: {3, 2}, 100: {44, 10}, 1000: {}, 10_000: {}} {
		if got := sharesOf(quota); got != want {
			t.Errorf("sharesOf(%d) = %v, want %v", quota, got, want)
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

// cloudFormation answers each action with the XML that serve gives, and returns a target on it.
func cloudFormation(t *testing.T, serve func(action string, form url.Values) string) Target {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action := r.FormValue("Action")
		result := serve(action, r.Form)
		if code, failed := strings.CutPrefix(result, "error "); failed {
			http.Error(w, "<ErrorResponse><Error><Code>"+code+"</Code></Error></ErrorResponse>", http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, "<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	}))
	t.Cleanup(server.Close)
	return Target{aws.Config{Region: "ca-west-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}, "talaria", io.Discard}
}

func TestAStackWhoseRollbackFailedIsRecovered(t *testing.T) {
	for _, tc := range []struct {
		status    string
		stuckFor  int
		want, err string
	}{
		{status: "ROLLBACK_FAILED", want: "DeleteStack CreateStack"},
		{status: "DELETE_FAILED", want: "DeleteStack CreateStack"},
		{status: "UPDATE_ROLLBACK_FAILED", want: "ContinueUpdateRollback UpdateStack"},
		{status: "UPDATE_ROLLBACK_FAILED", stuckFor: 1, want: "ContinueUpdateRollback ContinueUpdateRollback Sandbox UpdateStack"},
		{status: "UPDATE_ROLLBACK_FAILED", stuckFor: 2, want: "ContinueUpdateRollback ContinueUpdateRollback Sandbox", err: "Sandbox: no such layer"},
	} {
		var done string
		target := cloudFormation(t, func(action string, form url.Values) string {
			switch action {
			case "DescribeStacks":
				if tc.status == "" {
					return ""
				}
				return "<Stacks><member><StackStatus>" + tc.status + "</StackStatus></member></Stacks>"
			case "DescribeStackResources":
				return "<StackResources><member><LogicalResourceId>Worker</LogicalResourceId><ResourceStatus>UPDATE_COMPLETE</ResourceStatus></member>" +
					"<member><LogicalResourceId>Sandbox</LogicalResourceId><ResourceStatus>UPDATE_FAILED</ResourceStatus>" +
					"<ResourceStatusReason>no such layer</ResourceStatusReason></member></StackResources>"
			}
			done += " " + action + " " + form.Get("ResourcesToSkip.member.1") + form.Get("ResourcesToSkip.member.2")
			if tc.stuckFor--; tc.stuckFor < 0 {
				tc.status = map[string]string{"CreateStack": "CREATE_COMPLETE", "UpdateStack": "UPDATE_COMPLETE", "ContinueUpdateRollback": "UPDATE_ROLLBACK_COMPLETE"}[action]
			}
			return ""
		})
		_, err := target.stack("").apply(t.Context(), template{body: "{}"}, nil)
		if got := strings.Join(strings.Fields(done), " "); got != tc.want || (err == nil) != (tc.err == "") || !strings.Contains(fmt.Sprint(err), tc.err) {
			t.Errorf("did %q and ended with %v, want %q and %q", got, err, tc.want, tc.err)
		}
	}
}

func TestARegionMustHaveWhatTheStackNeeds(t *testing.T) {
	for _, tc := range []struct{ function, url, want string }{
		{"<Schema>TenancyConfig</Schema>", "<Schema>RESPONSE_STREAM</Schema>", "<nil>"},
		{"<Schema>Timeout</Schema>", "<Schema>RESPONSE_STREAM</Schema>", "ca-west-1 does not have Lambda's tenant isolation"},
		{"<Schema>TenancyConfig</Schema>", "<Schema>BUFFERED</Schema>", "function URLs that stream"},
		{"<Schema>TenancyConfig</Schema>", "error TypeNotFoundException", "function URLs that stream"},
		{"error AccessDenied", "error AccessDenied", "<nil>"},
	} {
		target := cloudFormation(t, func(_ string, form url.Values) string {
			return map[string]string{"AWS::Lambda::Function": tc.function, "AWS::Lambda::Url": tc.url}[form.Get("TypeName")]
		})
		if err := target.checkRegion(t.Context()); !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("with %s and %s: %v, want %s", tc.function, tc.url, err, tc.want)
		}
	}
}
