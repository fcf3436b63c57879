package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// checkRegion refuses a region that lacks what the stack cannot do without. Each region publishes its own
// schemas of resources, though those show tenant isolation even where Lambda's guide says that there is none.
func (t Target) checkRegion(ctx context.Context) error {
	const isolation, streaming = "Lambda's tenant isolation, which keeps people's commands apart", "function URLs that stream, which the API and the dashboard use"
	lacks := func(what string) error {
		return fmt.Errorf("%s does not have %s; nothing was created, so choose another region with --region", t.AWS.Region, what)
	}
	if region := t.AWS.Region; region == "ap-southeast-6" || strings.HasPrefix(region, "cn-") || strings.HasPrefix(region, "us-gov-") {
		return lacks(isolation)
	}
	for _, need := range []struct{ resource, word, what string }{
		{"AWS::Lambda::Function", "TenancyConfig", isolation}, {"AWS::Lambda::Url", "RESPONSE_STREAM", streaming},
	} {
		described, err := t.stack("").client.DescribeType(ctx, &cloudformation.DescribeTypeInput{Type: types.RegistryTypeResource, TypeName: &need.resource})
		// Credentials that may not ask can still deploy.
		if _, unknown := errors.AsType[*types.TypeNotFoundException](err); unknown || err == nil && !strings.Contains(aws.ToString(described.Schema), need.word) {
			return lacks(need.what)
		}
	}
	return nil
}
