package model

import "talaria/shared/base/messaging"

// Account says on whose behalf a call is made.
type Account struct {
	Person       string
	Conversation string
	Turn         string
	Job          string
	// Purpose is the kind of conversation, or the side task.
	Purpose string
	// From is the chat that the turn answers, if any.
	From messaging.Address
}
