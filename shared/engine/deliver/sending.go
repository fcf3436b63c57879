package deliver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talaria/shared/channel"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// longestPause is the longest wait after a refusal.
const longestPause = time.Hour

// sending is one worker's go at a reply that it holds.
type sending struct {
	*Outbox
	c      *conversation.Conversation
	reply  *conversation.Reply
	sender channel.Sender
	parts  []part
	slept  time.Duration
}

func (s *sending) run(ctx context.Context) (finished bool, err error) {
	for s.reply.Sent < len(s.parts) {
		pause := s.judge(s.send(ctx))
		if s.reply.Sent == len(s.parts) {
			break
		}
		if pause > 0 && time.Since(s.reply.Created) > giveUpAfter {
			return true, s.finish(ctx, s.c, s.reply, fmt.Errorf("the platform took nothing for %s", giveUpAfter))
		}
		if s.slept += pause; s.slept > longestSleep {
			return false, s.postpone(ctx, pause)
		}
		// Confirming this write is what entitles the worker to send the next piece.
		if err := s.c.SaveReply(ctx, s.reply); err != nil {
			return false, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	sent := *s.reply
	err = s.finish(ctx, s.c, s.reply, nil)
	s.erasePreview(ctx, sent)
	return true, err
}

// erasePreview comes last, since a preview that stays does no harm, and is all that the chat has of a reply that was lost.
func (s *sending) erasePreview(ctx context.Context, reply conversation.Reply) {
	eraser, ok := s.sender.(channel.Eraser)
	if !ok || reply.Preview == "" || reply.Problem != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	if err := eraser.Erase(ctx, reply.To, reply.Preview); err != nil {
		s.Log.DebugContext(ctx, "a preview stays", "conversation", s.c.ID, "error", err)
	}
}

func (s *sending) send(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	reply, next := s.reply, s.parts[s.reply.Sent]
	message := channel.Outgoing{
		To: reply.To, Kind: reply.Kind, Input: reply.Input, Piece: next.piece, Buttons: next.buttons,
		Key:  conversation.Digest(fmt.Sprintf("%s/%s/%d/%d/%d", s.Conversations.Agent, s.c.ID, reply.Created.UnixNano(), reply.Seq, reply.Sent)),
		Last: reply.Sent == len(s.parts)-1,
	}
	message.Repeat = reply.Doubt && !s.sender.Traits().Idempotent
	var err error
	if next.file != nil {
		if message.File, err = s.load(ctx, *next.file); err != nil {
			return err
		}
	}
	for _, enclosure := range next.enclosures {
		switch file, err := s.load(ctx, enclosure); {
		case errors.Is(err, channel.ErrRejected): // The text is still worth sending.
			reply.Problem = err.Error()
		case err != nil:
			return err
		default:
			message.Enclosures = append(message.Enclosures, file)
		}
	}
	_, err = s.sender.Send(ctx, message)
	return err
}

func (s *sending) load(ctx context.Context, file conversation.File) (*channel.File, error) {
	blob, err := s.Conversations.Store.Blobs.Get(ctx, file.Blob)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("%w: the file %s is gone", channel.ErrRejected, file.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", channel.ErrNotSent, err)
	}
	return &channel.File{Name: file.Name, MediaType: file.MediaType, Data: blob.Data, Voice: file.Voice}, nil
}

// judge records the outcome of a send, and says how long to wait before the next.
func (s *sending) judge(err error) time.Duration {
	reply := s.reply
	if err == nil {
		s.advance()
		return 0
	}
	reply.Failures++
	backoff := min(time.Second<<min(reply.Failures-1, 12), longestPause)
	limit, limited := errors.AsType[*channel.RateLimitError](err)
	switch reply.Limited = limited; {
	case limited:
		return max(limit.Wait, time.Second)
	case errors.Is(err, channel.ErrNotSent):
		return backoff
	case errors.Is(err, channel.ErrRejected):
		s.skip(err)
		return 0
	case errors.Is(err, channel.ErrUnavailable) || s.sender.Traits().Idempotent:
		reply.Doubt = true
		return backoff
	case reply.Overtaken:
		s.skip(fmt.Errorf("sent %d times and never confirmed, though later messages were: %w", reply.Drops+1, err))
		return 0
	default:
		reply.Doubt = true
		reply.Drops++
		// Each of these may have arrived, so they are spaced further apart.
		return min(time.Second<<min(2*(reply.Failures-1), 14), conversation.LongestReplyWait)
	}
}

func (s *sending) advance() {
	reply := s.reply
	reply.Sent++
	reply.Doubt, reply.Failures, reply.Drops, reply.Deaths = false, 0, 0, 0
	reply.Limited, reply.Overtaken = false, false
}

// skip gives up on one piece. The others may still be of use.
func (s *sending) skip(problem error) {
	s.reply.Problem = s.Redact(problem.Error())
	s.advance()
}

func (s *sending) postpone(ctx context.Context, pause time.Duration) error {
	s.reply.Released, s.reply.Tried, s.reply.NotBefore = true, time.Now().UTC(), time.Now().Add(pause).UTC()
	if err := s.c.SaveReply(ctx, s.reply); err != nil {
		return err
	}
	s.setTimer(ctx, s.c, *s.reply)
	return nil
}
