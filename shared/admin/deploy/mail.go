package deploy

import (
	"context"
	_ "embed"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"talaria/shared/channel/platform"
	"talaria/shared/store"
	"talaria/shared/store/cloud"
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
	active, err := askSES[struct {
		Name string `xml:"DescribeActiveReceiptRuleSetResult>Metadata>Name"`
	}](ctx, t.AWS, "DescribeActiveReceiptRuleSet", nil)
	if err != nil || active.Name != "" {
		return active.Name, err
	}
	ses, named := cloud.SES{AWS: t.AWS}, url.Values{"RuleSetName": {ownRuleSet}}
	_, err = ses.Call(ctx, "CreateReceiptRuleSet", named)
	if refusal, ok := errors.AsType[*store.MailRefusal](err); err == nil || ok && refusal.Code == "AlreadyExists" {
		_, err = ses.Call(ctx, "SetActiveReceiptRuleSet", named)
	}
	return ownRuleSet, err
}

// identityToMake is empty for a domain that someone else gave to SES, which CloudFormation could not create again.
func (t Target) identityToMake(ctx context.Context, domain string) (string, error) {
	existing, err := t.stack(mailSuffix).settled(ctx)
	if err != nil {
		return "", err
	}
	if existing != nil {
		for _, parameter := range existing.Parameters {
			if aws.ToString(parameter.ParameterKey) == "NewIdentity" && aws.ToString(parameter.ParameterValue) == domain {
				return domain, nil
			}
		}
	}
	for fields := (url.Values{"IdentityType": {"Domain"}}); ; {
		page, err := askSES[struct {
			Domains []string `xml:"ListIdentitiesResult>Identities>member"`
			Next    string   `xml:"ListIdentitiesResult>NextToken"`
		}](ctx, t.AWS, "ListIdentities", fields)
		switch {
		case err != nil:
			return "", fmt.Errorf("list SES's domains: %w", err)
		case slices.ContainsFunc(page.Domains, func(known string) bool { return strings.EqualFold(known, domain) }):
			return "", nil
		case page.Next == "":
			return domain, nil
		}
		fields.Set("NextToken", page.Next)
	}
}

func askSES[T any](ctx context.Context, cfg aws.Config, action string, fields url.Values) (answer T, _ error) {
	body, err := cloud.SES{AWS: cfg}.Call(ctx, action, fields)
	if err == nil {
		err = xml.Unmarshal(body, &answer)
	}
	return answer, err
}

// StopMail deletes the receipt rule, and the domain's identity if it was made with it. It does nothing if there is none.
func (t Target) StopMail(ctx context.Context) error { return t.stack(mailSuffix).delete(ctx) }
