package cloud

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"talaria/shared/store"
)

// A counter keeps the receipts of its latest additions, so that one whose answer was lost can be sent again without counting twice.
// A transaction's request token would do the same, at twice the price, and would conflict with every other addition.
const (
	keptReceipts = 12
	addTries     = 3
	// clockSkew allows for the other writers' clocks, and for their requests that were slow to arrive.
	clockSkew = 2 * time.Second
)

func receiptName(age int) string { return fmt.Sprint("r", age) }

// stamp begins a receipt, so that receipts sort by time.
func stamp(at time.Time) string { return fmt.Sprintf("%011x", at.UnixMilli()) }

func (t table) Add(ctx context.Context, add store.Addition) (count int64, err error) {
	if err := add.Key.Validate(); err != nil {
		return 0, err
	}
	began := time.Now()
	receipt, since := stamp(began)+rand.Text()[:8], ""
	for try := 1; ; try++ {
		err = whileContended(ctx, func() error {
			out, err := t.client.UpdateItem(ctx, t.addition(add, receipt, since), func(o *dynamodb.Options) { o.Retryer = aws.NopRetryer{} })
			if err == nil {
				count, _ = numberOf(out.Attributes[countName])
			}
			return err
		})
		if refusal, refused := errors.AsType[*types.ConditionalCheckFailedException](err); refused {
			return readRefusal(refusal.Item, receipt, since)
		}
		if err == nil || try == addTries || !retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool() {
			return count, t.explain(err)
		}
		since = stamp(began.Add(-clockSkew))
	}
}

// readRefusal tells the three reasons apart: it was counted already, it may have been, or it would pass the ceiling.
func readRefusal(counter attributes, receipt, since string) (int64, error) {
	var oldest string
	for age := range keptReceipts {
		kept, _ := counter[receiptName(age)].(*types.AttributeValueMemberS)
		if oldest = ""; kept != nil {
			oldest = kept.Value
		}
		if oldest == receipt {
			count, _ := numberOf(counter[countName])
			return count, nil
		}
	}
	if since != "" && oldest >= since {
		return 0, errors.New("the answer to an addition was lost, and so many others came meanwhile that its outcome is unknown")
	}
	return 0, store.ErrCeiling
}

// addition is refused if its receipt is there. With since, it is refused too unless the receipts reach back that far.
func (t table) addition(add store.Addition, receipt, since string) *dynamodb.UpdateItemInput {
	values := attributes{":delta": number(add.Delta), ":zero": number(0), ":receipt": text(receipt), ":none": text("-")}
	sets := []string{versionName + " = if_not_exists(" + versionName + ", :zero)"}
	var conditions []string
	for age := keptReceipts - 1; age >= 0; age-- {
		newer := ":receipt"
		if age > 0 {
			newer = "if_not_exists(" + receiptName(age-1) + ", :none)"
		}
		sets, conditions = append(sets, receiptName(age)+" = "+newer), append(conditions, "NOT "+receiptName(age)+" = :receipt")
	}
	if since != "" {
		values[":since"] = text(since)
		conditions = append(conditions, "NOT "+receiptName(keptReceipts-1)+" >= :since")
	}
	if agent, indexed := hostedAgent(add.Key.Partition); indexed {
		sets, values[":agent"] = append(sets, AgentName+" = :agent"), text(agent)
	}
	if !add.Expires.IsZero() {
		sets, values[":expires"] = append(sets, ExpiresAt+" = :expires"), number(add.Expires.Unix())
	}
	if add.Bounded {
		highestBefore := new(big.Int).Sub(big.NewInt(add.Ceiling), big.NewInt(add.Delta))
		values[":highest"] = &types.AttributeValueMemberN{Value: highestBefore.String()}
		within := countName + " <= :highest"
		if highestBefore.Sign() >= 0 {
			within = "(" + within + " OR attribute_not_exists(" + countName + "))"
		}
		conditions = append(conditions, within)
	}
	return &dynamodb.UpdateItemInput{
		TableName: t.name, Key: encodeKey(add.Key), ExpressionAttributeValues: values,
		UpdateExpression: new("ADD " + countName + " :delta SET " + strings.Join(sets, ", ")), ConditionExpression: new(strings.Join(conditions, " AND ")),
		ReturnValues: types.ReturnValueAllNew, ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	}
}
