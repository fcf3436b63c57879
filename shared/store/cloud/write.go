package cloud

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"talaria/shared/store"
)

func (t table) Commit(ctx context.Context, writes ...store.Write) error {
	if err := store.ValidateCommit(writes); err != nil || len(writes) == 0 {
		return err
	}
	err := whileContended(ctx, func() error { return t.send(ctx, writes) })
	if hasCode(err, "ConditionalCheckFailedException") {
		return &store.ConflictError{Key: writes[0].Item.Key}
	}
	if i := slices.Index(cancellationCodes(err), "ConditionalCheckFailed"); i >= 0 && i < len(writes) {
		return &store.ConflictError{Key: writes[i].Item.Key}
	}
	return t.explain(err)
}

// send makes a lone put or delete without a transaction, which would double its price.
func (t table) send(ctx context.Context, writes []store.Write) (err error) {
	actions := make([]types.TransactWriteItem, len(writes))
	for i, w := range writes {
		actions[i] = t.action(w)
	}
	switch put, remove := actions[0].Put, actions[0].Delete; {
	case len(actions) == 1 && put != nil:
		_, err = t.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: t.name, Item: put.Item,
			ConditionExpression: put.ConditionExpression, ExpressionAttributeValues: put.ExpressionAttributeValues,
		})
	case len(actions) == 1 && remove != nil:
		_, err = t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: t.name, Key: remove.Key,
			ConditionExpression: remove.ConditionExpression, ExpressionAttributeValues: remove.ExpressionAttributeValues,
		})
	default:
		_, err = t.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: actions})
	}
	return err
}

func (t table) action(w store.Write) types.TransactWriteItem {
	var condition *string
	var values attributes
	switch w.If {
	case store.Absent:
		condition = new("attribute_not_exists(" + PartitionKey + ")")
	case store.Present:
		condition = new("attribute_exists(" + PartitionKey + ")")
	case store.AtVersion:
		condition, values = new(versionName+" = :version"), attributes{":version": number(w.Version)}
	case store.Always:
	}
	switch w.Op {
	case store.OpPut:
		return types.TransactWriteItem{Put: &types.Put{
			TableName: t.name, Item: encodeItem(w.Item), ConditionExpression: condition, ExpressionAttributeValues: values,
		}}
	case store.OpDelete:
		return types.TransactWriteItem{Delete: &types.Delete{
			TableName: t.name, Key: encodeKey(w.Item.Key), ConditionExpression: condition, ExpressionAttributeValues: values,
		}}
	default:
		return types.TransactWriteItem{ConditionCheck: &types.ConditionCheck{
			TableName: t.name, Key: encodeKey(w.Item.Key), ConditionExpression: condition, ExpressionAttributeValues: values,
		}}
	}
}

// whileContended repeats a write that DynamoDB turned away unapplied, because of another
// transaction or throttling. That is no failed condition, and must never be reported as one.
func whileContended(ctx context.Context, write func() error) error {
	const tries = 8
	for try := 1; ; try++ {
		err := write()
		if !contended(err) || try == tries {
			return err
		}
		select {
		case <-time.After(rand.N(10 * time.Millisecond << try)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func contended(err error) bool {
	codes := cancellationCodes(err)
	return hasCode(err, "TransactionConflictException", "ThrottlingException", "ProvisionedThroughputExceededException") ||
		!slices.Contains(codes, "ConditionalCheckFailed") && slices.ContainsFunc(codes, func(code string) bool {
			return code == "TransactionConflict" || code == "ThrottlingError" || code == "ProvisionedThroughputExceeded"
		})
}

// cancellationCodes says, for each write of a cancelled transaction, what was wrong with it.
func cancellationCodes(err error) (codes []string) {
	if cancelled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		for _, reason := range cancelled.CancellationReasons {
			codes = append(codes, aws.ToString(reason.Code))
		}
	}
	return codes
}
