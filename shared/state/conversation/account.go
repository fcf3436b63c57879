package conversation

import "talaria/shared/model"

// Account charges a call to the scene's turn.
func (s Scene) Account(purpose string) model.Account {
	input := s.Input
	return model.Account{Person: input.Sender.Person, Conversation: s.Conversation, Turn: input.ID, Job: input.Profile.Job, Purpose: purpose, From: input.From}
}
