package deploy

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ses"
	"github.com/aws/aws-sdk-go-v2/service/ses/types"

	"talaria/shared/channel/platform"
)

// mailTemplate is part of the program, because `talaria channel add` has no release at hand.
//
//go:embed mail.template.json
var mailTemplate string

const (
	mailSuffix = "-mail"
	ownRuleSet = "talaria"
)

// Cloud is what a platform may ask of the deployment whose blobs are in bucket.
func (t Target) Cloud(bucket string) *platform.Cloud {
	return &platform.Cloud{StopMail: t.StopMail, ReceiveMail: func(ctx context.Context, domain, folder string) ([]string, error) {
		return t.receiveMail(ctx, domain, bucket, folder)
	}}
}

func (t Target) receiveMail(ctx context.Context, domain, bucket, folder string) (records []string, err error) {
	mail := template{body: mailTemplate}
	if err := json.Unmarshal([]byte(mailTemplate), &mail); err != nil {
		return nil, err
	}
	parameters := map[string]string{"Domain": domain, "Bucket": bucket, "Prefix": folder}
	if parameters["RuleSet"], err = t.activeRuleSet(ctx); err != nil {
		return nil, fmt.Errorf("find SES's receipt rules in %s (not every region receives mail): %w", t.AWS.Region, err)
	}
	if parameters["NewIdentity"], err = t.identityToMake(ctx, domain); err != nil {
		return nil, err
	}
	outputs, err := t.stack(mailSuffix).apply(ctx, mail, parameters)
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		records = append(records, outputs[name])
	}
	return records, err
}

// activeRuleSet makes one only if there is none: a region has one active set, and ours must not displace the account's.
// CloudFormation cannot activate a set.
func (t Target) activeRuleSet(ctx context.Context) (string, error) {
	client := ses.NewFromConfig(t.AWS)
	active, err := client.DescribeActiveReceiptRuleSet(ctx, nil)
	if err != nil {
		return "", err
	}
	if active.Metadata != nil && aws.ToString(active.Metadata.Name) != "" {
		return *active.Metadata.Name, nil
	}
	_, err = client.CreateReceiptRuleSet(ctx, &ses.CreateReceiptRuleSetInput{RuleSetName: new(ownRuleSet)})
	if _, exists := errors.AsType[*types.AlreadyExistsException](err); err == nil || exists {
		_, err = client.SetActiveReceiptRuleSet(ctx, &ses.SetActiveReceiptRuleSetInput{RuleSetName: new(ownRuleSet)})
	}
	return ownRuleSet, err
}

// identityToMake is empty for a domain that someone else gave to SES, which CloudFormation could not create again.
func (t Target) identityToMake(ctx context.Context, domain string) (string, error) {
	existing, err := t.stack(mailSuffix).settled(ctx)
	if err != nil {
		return "", err
	}
	if parametersOf(existing)["NewIdentity"] == domain {
		return domain, nil
	}
	for pages := ses.NewListIdentitiesPaginator(ses.NewFromConfig(t.AWS), &ses.ListIdentitiesInput{IdentityType: types.IdentityTypeDomain}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "", fmt.Errorf("list SES's domains: %w", err)
		}
		if slices.ContainsFunc(page.Identities, func(known string) bool { return strings.EqualFold(known, domain) }) {
			return "", nil
		}
	}
	return domain, nil
}

// StopMail deletes the receipt rule, and the domain's identity if it was made with it. It does nothing if there is none.
func (t Target) StopMail(ctx context.Context) error { return t.stack(mailSuffix).delete(ctx) }
