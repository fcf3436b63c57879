// Package channels wires the chat platforms. A new one is a package under channel and a line in All.
package channels

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"talaria/shared/channel"
	"talaria/shared/channel/bluebubbles"
	"talaria/shared/channel/dingtalk"
	"talaria/shared/channel/discord"
	"talaria/shared/channel/email"
	"talaria/shared/channel/feishu"
	"talaria/shared/channel/homeassistant"
	"talaria/shared/channel/matrix"
	"talaria/shared/channel/mattermost"
	"talaria/shared/channel/platform"
	"talaria/shared/channel/signal"
	"talaria/shared/channel/slack"
	"talaria/shared/channel/sms"
	"talaria/shared/channel/telegram"
	"talaria/shared/channel/wecom"
	"talaria/shared/channel/whatsapp"
	"talaria/shared/config"
	"talaria/shared/frontend/relay"
	"talaria/shared/frontend/trigger"
	"talaria/shared/store"
)

// All describes the platforms.
func All() []platform.Description {
	return []platform.Description{
		telegram.Describe(),
		slack.Describe(),
		discord.Describe(),
		whatsapp.Describe(),
		email.Describe(),
		sms.Describe(),
		feishu.Describe(),
		dingtalk.Describe(),
		wecom.Describe(),
		homeassistant.Describe(),
		matrix.Describe(),
		mattermost.Describe(),
		signal.Describe(),
		bluebubbles.Describe(),
	}
}

// Declared is the catalog of the ways in, which is all that the webhook function needs.
func Declared() config.Catalog {
	catalog := platform.Declare(All()...)
	catalog.Variables = slices.Concat(catalog.Variables, relay.Variables(), trigger.Variables())
	return catalog
}

// Names lists the platforms.
func Names() (names []string) {
	for _, description := range All() {
		names = append(names, description.Name)
	}
	slices.Sort(names)
	return names
}

// Find returns a platform by name.
func Find(name string) (platform.Description, error) {
	for _, description := range All() {
		if strings.EqualFold(description.Name, strings.TrimSpace(name)) {
			return description, nil
		}
	}
	return platform.Description{}, fmt.Errorf("there is no platform %.64q; there are %s", name, strings.Join(Names(), ", "))
}

// Senders builds each of an agent's senders on first use.
func Senders(cfg *config.Config, st store.Store) channel.Senders {
	senders := map[string]func() (channel.Sender, error){}
	for _, description := range All() {
		senders[description.Name] = sync.OnceValues(func() (channel.Sender, error) { return senderOf(description, cfg, st) })
	}
	return func(name string) (channel.Sender, error) {
		if sender, ok := senders[name]; ok {
			return sender()
		}
		return nil, fmt.Errorf("%w: there is no platform %q", channel.ErrRejected, name)
	}
}
