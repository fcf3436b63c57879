package service

import (
	"context"
	"errors"
	"net"

	"talaria/shared/state/conversation"
)

// Charge is what a call to a paid service uses.
type Charge struct {
	// Name is "provider:model", as in the list of prices. Purpose is search, image, speech or transcription.
	Name, Purpose string
	Units         float64
}

// Meter reserves a charge, or says why it cannot be afforded. settle keeps the charge, or gives it back.
type Meter func(context.Context, conversation.Scene, Charge) (settle func(billed bool), err error)

// Paid makes a call under the spending caps. It counts as billed unless the service turned it away.
func Paid[T any](ctx context.Context, meter Meter, scene conversation.Scene, charge Charge, call func() (T, error)) (result T, err error) {
	settle, err := meter(ctx, scene, charge)
	if err != nil {
		return result, err
	}
	result, err = call()
	_, refused := errors.AsType[*StatusError](err)
	network, _ := errors.AsType[*net.OpError](err)
	settle(!refused && (network == nil || network.Op != "dial"))
	return result, err
}
