package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/base/messaging"
	"talaria/shared/channel/client"
	"talaria/shared/state/conversation"
)

func (v *visit) chat(ctx context.Context) error {
	state, err := v.wholeState(ctx)
	if err != nil {
		return err
	}
	return v.page("chat", "Chat",
		h.Div(h.ID("log"), h.Role("log"), v.log(state)),
		composer(),
		h.Script(h.Src(path("static", "chat.js"))),
	)
}

// chatLog and chatLive leave out the frame, for the chat's script.
func (v *visit) chatLog(ctx context.Context) error {
	state, err := v.wholeState(ctx)
	if err == nil {
		v.send(http.StatusOK, v.log(state))
	}
	return err
}

func (v *visit) chatLive(ctx context.Context) error {
	state, _, err := v.liveState(ctx)
	if err == nil {
		v.send(http.StatusOK, v.live(state))
	}
	return err
}

func composer() g.Node {
	return h.Div(h.Class("composer"),
		h.P(h.ID("trouble"), h.Class("card failure"), h.Role("alert"), g.Attr("hidden")),
		form(path("chat"), h.ID("composer"),
			hidden("key", rand.Text()), // A form that is sent twice counts once.
			h.Textarea(h.Name("text"), h.Rows("2"), h.Aria("label", "Message"), h.Placeholder("Write a message, or /help"), h.Required(), h.AutoFocus()),
			h.Button(primary(), g.Text("Send")),
		),
	)
}

func (v *visit) log(state chatState) g.Node {
	return g.Group{
		g.If(state.Session.Length > 0, form(path("chat"), h.Class("row"),
			link(path("sessions", state.Session.ID), "Timeline"),
			h.Span(h.Class("meta grow"), g.Text(describeUsage(state.Session.Usage))),
			button("New session", "text", "/new"),
		)),
		g.Map(state.Bubbles, v.bubble),
		g.If(len(state.Bubbles) == 0, empty("Ask anything. This chat shares your memory, skills and files with your other chats.")),
		v.live(state),
	}
}

func (v *visit) bubble(b bubble) g.Node {
	text := verbatim(b.Text)
	if b.Class != "own" {
		text = v.markdown(b.Text)
	}
	buttons := g.Map(b.Buttons, func(choice messaging.Button) g.Node { return button(choice.Label, "text", choice.Command) })
	return h.Div(h.Class("bubble "+b.Class), text, g.If(len(buttons) > 0, form(path("chat"), h.Class("row"), buttons)))
}

// live is the part that the script polls.
func (v *visit) live(state chatState) g.Node {
	return h.Div(h.ID("live"), h.Aria("live", "off"), h.Data("busy", strconv.FormatBool(state.Busy)), h.Data("mark", fmt.Sprint(state.Mark)),
		g.If(state.Busy, g.Group{
			h.Div(h.Class("bubble draft"),
				g.Map(state.Draft.Tools, func(line string) g.Node { return h.Div(h.Class("meta"), v.markdown(line)) }),
				v.markdown(state.Draft.Text),
				details(g.Text("Working…")),
			),
			form(path("chat"), button("Stop", "text", "/stop")),
		}),
	)
}

func (v *visit) say(ctx context.Context) error {
	text := strings.TrimSpace(strings.ReplaceAll(v.field("text"), "\r\n", "\n"))
	if text == "" {
		return errors.New("write a message first")
	}
	request := client.Request{Conversation: v.conversation(), Text: text, Command: true, Profile: conversation.Profile{Kind: conversation.Direct}}
	if key := v.field("key"); key != "" {
		request.Key = key + text
	}
	_, err := v.client().Start(ctx, request)
	return v.seeOther(root, err)
}
