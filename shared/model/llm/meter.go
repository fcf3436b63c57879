package llm

import (
	"context"

	"talaria/shared/model"
)

// Meter is asked before every attempt, retries and fallbacks included.
type Meter interface {
	// Reserve sets aside the most that an attempt can cost. A *RefusedError or a
	// *WaitError goes to the caller as it is, and no fallback is tried.
	Reserve(ctx context.Context, attempt Attempt) (Reservation, error)
}

// Attempt is one request to a provider, about to be made.
type Attempt struct {
	For model.Account
	// Model is "provider:model".
	Model string
	// Price means nothing unless Priced.
	Price  model.Price
	Priced bool
	// Input is an estimate, in tokens. MaxOutput is the output cap.
	Input, MaxOutput int
}

// Reservation lets one attempt go ahead.
type Reservation struct {
	// MaxOutput, unless zero, lowers the output cap.
	MaxOutput int
	// Settle is called at most once, in the background, with a context that outlives
	// the call's. The usage is zero, and priced, if the provider did no work; it is
	// an estimate if the provider reported none.
	Settle func(ctx context.Context, usage model.Usage)
}
