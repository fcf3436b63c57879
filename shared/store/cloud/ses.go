package cloud

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/ses"
	"github.com/aws/aws-sdk-go-v2/service/ses/types"
	"github.com/aws/smithy-go"

	"talaria/shared/store"
)

const sesTimeout = time.Minute

// SES sends mail through Amazon SES.
type SES struct{ AWS aws.Config }

// Send implements store.Mailer.
func (s SES) Send(ctx context.Context, from, to string, raw []byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, sesTimeout)
	defer cancel()
	client := ses.NewFromConfig(s.AWS, func(o *ses.Options) { o.Retryer = aws.NopRetryer{} })
	out, err := client.SendRawEmail(ctx, &ses.SendRawEmailInput{Source: &from, Destinations: []string{to}, RawMessage: &types.RawMessage{Data: raw}})
	if err == nil {
		return aws.ToString(out.MessageId), nil
	}
	refusal, explained := errors.AsType[smithy.APIError](err)
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && explained && response.HTTPStatusCode()/100 == 4 {
		return "", &store.MailRefusal{Code: refusal.ErrorCode(), Message: refusal.ErrorMessage()}
	}
	return "", fmt.Errorf("send by SES: %w", err)
}
