package host

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ses"

	"talaria/shared/store/cloud"
)

// receiptRule is kept by the host, since no emulator receives mail.
type receiptRule struct {
	RuleSetName string
	Rule        struct {
		Enabled    bool
		Recipients []string
		Actions    []struct {
			S3Action struct{ BucketName, ObjectKeyPrefix, IamRoleArn string }
		}
	}
}

func (h *Host) ses() *ses.Client { return ses.NewFromConfig(h.Config(AdminKey)) }

// createIdentity makes a domain that is verified at once.
func createIdentity(s *stack, id string, properties struct{ EmailIdentity string }) error {
	domain := properties.EmailIdentity
	if _, err := s.host.ses().VerifyDomainIdentity(s.ctx, &ses.VerifyDomainIdentityInput{Domain: &domain}); err != nil {
		return err
	}
	for i := 1; i <= 3; i++ {
		token := strings.ToLower(rand.Text())
		s.values[fmt.Sprint(id, ".DkimDNSTokenName", i)] = token + "._domainkey." + domain
		s.values[fmt.Sprint(id, ".DkimDNSTokenValue", i)] = token + ".dkim.amazonses.com"
	}
	s.onStop(func() {
		_, _ = s.host.ses().DeleteIdentity(context.WithoutCancel(s.ctx), &ses.DeleteIdentityInput{Identity: &domain}) // The host may have closed.
	})
	return nil
}

// createReceiptRule tries the rule's actions, as SES does.
func createReceiptRule(s *stack, _ string, rule receiptRule) error {
	if _, err := s.host.ses().DescribeReceiptRuleSet(s.ctx, &ses.DescribeReceiptRuleSetInput{RuleSetName: &rule.RuleSetName}); err != nil {
		return err
	}
	s.receiptRules = append(s.receiptRules, rule)
	return s.host.storeMail(s.ctx, rule, "AMAZON_SES_SETUP_NOTIFICATION", []byte("From: no-reply-aws@amazon.com\r\n\r\nThe rule is set up.\r\n"))
}

func (h *Host) storeMail(ctx context.Context, rule receiptRule, name string, raw []byte) error {
	for _, action := range rule.Rule.Actions {
		to := action.S3Action
		key := to.ObjectKeyPrefix + name
		if err := h.actAs("ses", path.Base(to.IamRoleArn), "arn:aws:s3:::"+to.BucketName+"/"+key, "s3:PutObject"); err != nil {
			return err
		}
		if _, err := cloud.NewS3(h.Config(AdminKey)).PutObject(ctx, &s3.PutObjectInput{Bucket: &to.BucketName, Key: &key, Body: bytes.NewReader(raw)}); err != nil {
			return err
		}
	}
	return nil
}

// ReceiveMail does what SES does with a mail for an address: it follows a rule of the active set, or refuses the mail.
func (h *Host) ReceiveMail(ctx context.Context, to string, raw []byte) error {
	active, err := h.ses().DescribeActiveReceiptRuleSet(ctx, nil)
	if err != nil {
		return err
	}
	_, domain, _ := strings.Cut(to, "@")
	for _, rule := range h.receiptRules() {
		if active.Metadata != nil && rule.RuleSetName == *active.Metadata.Name && rule.Rule.Enabled && slices.Contains(rule.Rule.Recipients, domain) {
			return h.storeMail(ctx, rule, strings.ToLower(rand.Text()), raw)
		}
	}
	return fmt.Errorf("no active receipt rule takes mail for %s", to)
}

func (h *Host) receiptRules() (rules []receiptRule) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.stacks {
		rules = append(rules, s.receiptRules...)
	}
	return rules
}
