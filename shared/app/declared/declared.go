// Package declared gathers the variables that providers, services and platforms declare.
package declared

import (
	"slices"

	"talaria/shared/app/channels"
	"talaria/shared/config"
	"talaria/shared/frontend/openaiapi"
	"talaria/shared/model/llm"
	"talaria/shared/sandbox/daytona"
	"talaria/shared/sandbox/modal"
	"talaria/shared/sandbox/ssh"
	"talaria/shared/state/memory/provider"
	"talaria/shared/state/skill"
	"talaria/shared/state/skill/hub"
	"talaria/shared/tool/browser"
	"talaria/shared/tool/media"
	"talaria/shared/tool/web"
)

// All is the whole catalog. A package that reads variables of its own has a line here, unless it is a channel.
func All() config.Catalog {
	catalog := channels.Declared()
	catalog.Variables = slices.Concat(catalog.Variables,
		llm.Variables(),
		web.Variables(),
		media.Variables(),
		browser.Variables(),
		provider.Variables(),
		skill.Variables(),
		hub.Variables(),
		ssh.Variables(),
		daytona.Variables(),
		modal.Variables(),
		openaiapi.Variables(),
	)
	return catalog
}
