package deploy

import (
	"context"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
)

// usualQuota is what AWS gives an account that is no longer new.
const usualQuota = 1000

// Quota is how many functions the account may run at once.
func (t Target) Quota(ctx context.Context) (int, error) {
	settings, err := lambda.NewFromConfig(t.AWS).GetAccountSettings(ctx, nil)
	if err != nil {
		return 0, fmt.Errorf("read the account's Lambda quota: %w", err)
	}
	return int(settings.AccountLimit.ConcurrentExecutions), nil
}

// shares divide a quota. Zero means no bound.
type shares struct{ workers, apiRequests int }

// sharesOf keeps two slots for the webhook and the timers, and one for each worker to wait on. An event source takes no bound below 2.
func sharesOf(quota int) shares {
	if quota >= usualQuota {
		return shares{}
	}
	requests := max(2, quota/10)
	return shares{max(2, (quota-2-requests)/2), requests}
}

func (s shares) parameters() map[string]string {
	return map[string]string{"WorkerConcurrency": strconv.Itoa(s.workers), "ApiConcurrency": strconv.Itoa(s.apiRequests)}
}

func (s shares) advice() string {
	if s == (shares{}) {
		return ""
	}
	return fmt.Sprintf("On that quota %d conversations are worked on at once, and %d API requests may wait for an answer. Raising it is free, and lowers the idle bill: "+
		"ask for %d \"Concurrent executions\" of Lambda in AWS Service Quotas, then deploy again.\n", s.workers, s.apiRequests, usualQuota)
}
