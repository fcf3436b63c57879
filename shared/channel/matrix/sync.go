package matrix

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/platform"
	"talaria/shared/channel/socket"
	"talaria/shared/config"
)

const syncFilter = `{"presence":{"types":[]},"account_data":{"types":[]},"room":{"ephemeral":{"types":[]},"state":{"types":[]},` +
	`"timeline":{"limit":100,"types":["m.room.message","m.room.member","m.room.encrypted","m.sticker","*.poll.start"]}}}`

type eventList struct {
	Events []json.RawMessage `json:"events"`
}

type batch struct {
	Next  string `json:"next_batch"`
	Rooms struct {
		Joined map[string]struct {
			Timeline eventList `json:"timeline"`
		} `json:"join"`
		Invited map[string]struct {
			State eventList `json:"invite_state"`
		} `json:"invite"`
	} `json:"rooms"`
}

// events gives the invitations, and the messages too unless they are history.
func (b batch) events(bot string, history bool) (all []event) {
	for id, room := range b.Rooms.Invited {
		for _, e := range eventsOf(room.State.Events) {
			if e.Room = id; e.invites(bot) {
				all = append(all, e)
			}
		}
	}
	for id, room := range b.Rooms.Joined {
		// A room that was just joined comes with its past, which was not said to the bot.
		events := eventsOf(room.Timeline.Events)
		invited := -1
		for i, e := range events {
			if e.invites(bot) {
				invited = i
			}
		}
		for i, e := range events {
			if e.Room = id; !history && !e.invites(bot) && (i > invited || !e.spoken()) {
				all = append(all, e)
			}
		}
	}
	return all
}

func listen(ctx context.Context, cfg *config.Config, l platform.Listening) error {
	if cfg.Env[TokenVariable] == "" {
		return nil
	}
	c, err := newClient(cfg, l.Store.Table)
	if err != nil {
		return err
	}
	return socket.Hold(ctx, l, Platform, func(ctx context.Context) error {
		bot, err := c.whoami(ctx)
		for err == nil {
			err = c.sync(ctx, l, bot)
		}
		return err
	})
}

// sync moves its position only once a batch is stored.
func (c *client) sync(ctx context.Context, l platform.Listening, bot string) error {
	since, err := c.records.get(ctx, "since/"+bot)
	if err != nil {
		return err
	}
	query := url.Values{"filter": {syncFilter}}
	if since != "" {
		query["since"], query["timeout"] = []string{since}, []string{"30000"}
	}
	var b batch
	if err := c.api.Call(ctx, httpapi.Request{Method: http.MethodGet, Path: clientAPI + "/sync?" + query.Encode(), Timeout: time.Minute, MaxBytes: 64 << 20}, &b); err != nil {
		return err
	}
	for _, e := range b.events(bot, since == "") {
		direct, err := c.isDirect(ctx, e, bot)
		if err == nil {
			e.Stay, err = c.records.stay(ctx, e, bot)
		}
		if err == nil {
			err = socket.Offer(ctx, l, e.incoming(bot, direct))
		}
		if err != nil {
			return err
		}
	}
	return c.records.set(ctx, "since/"+bot, b.Next)
}

// isDirect counts a room's members, which also holds for rooms older than our records.
func (c *client) isDirect(ctx context.Context, e event, bot string) (bool, error) {
	direct, err := c.records.follow(ctx, e, bot)
	if err != nil || !e.spoken() || e.Sender == bot {
		return direct, err
	}
	room, err := c.call(ctx, httpapi.Request{Method: http.MethodGet, Path: roomPath(e.Room) + "/joined_members"})
	if errors.Is(err, channel.ErrRejected) { // The bot has left since.
		return false, nil
	}
	return len(room.Members) == 2 && room.Members[e.Sender] != nil, err
}
