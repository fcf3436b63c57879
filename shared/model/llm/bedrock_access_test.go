package llm

import (
	"net/http"
	"testing"

	"talaria/shared/model/modeltest"
)

func TestBedrocksFirstUseRefusalsNameTheirRemedy(t *testing.T) {
	for remedy, refusal := range map[string]reply{
		"talaria chat --local --model bedrock:some.model": {
			Status: http.StatusForbidden, Code: "AccessDeniedException",
			Error: "Model access is denied due to IAM user or service role is not authorized to perform the required AWS Marketplace actions (aws-marketplace:ViewSubscriptions, aws-marketplace:Subscribe) to enable access to this model.",
		},
		"Bedrock console": {Status: http.StatusNotFound, Code: "ResourceNotFoundException", Error: "Model use case details have not been submitted for this account."},
	} {
		newRig(t, "model: custom:test", nil, modeltest.Sequence(refusal)).wantRefusal(Request{Model: "bedrock:some.model"}, remedy)
	}
}
