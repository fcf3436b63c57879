package platform

import (
	"cmp"
	"slices"
	"strings"

	"talaria/shared/config"
	"talaria/shared/state/people"
)

// Variable returns the name of one of the variables that every platform has, such as ALLOWED_USERS.
func (d Description) Variable(ending string) string {
	return cmp.Or(d.Prefix, strings.ToUpper(d.Name)) + "_" + ending
}

// Declare returns the catalog of some platforms, and of the rules that hold on all of them.
func Declare(platforms ...Description) config.Catalog {
	catalog := config.Catalog{Variables: slices.Concat(config.Variables(), people.Variables(), config.InboundRules(
		"_ALLOW_BOTS", "_REQUIRE_MENTION", "_ALLOWED_CHANNELS", "_IGNORED_CHANNELS", "_FREE_RESPONSE_CHANNELS", "_OBSERVE_UNMENTIONED_GROUP_MESSAGES",
	))}
	for _, d := range platforms {
		catalog.Platforms = append(catalog.Platforms, config.Platform{Name: d.Name, Prefix: d.Prefix, Section: d.Section, Spell: d.Spell, Caveat: d.Caveat})
		// Whatever starts like one of its variables is the platform's too.
		families := []string{d.Variable("")}
		for _, v := range d.Variables {
			catalog.Variables = append(catalog.Variables, config.Variable{Name: v.Name, Secret: v.Secret, Shelf: v.Shelf, Asked: v.Ask != ""})
			if first, _, _ := strings.Cut(v.Name, "_"); !slices.Contains(families, first+"_") {
				families = append(families, first+"_")
			}
		}
		for _, family := range families {
			catalog.Variables = append(catalog.Variables, config.Variable{Name: family + "*"}, config.Variable{Name: family + "API_URL", HostOnly: true, Endpoint: true})
		}
	}
	return catalog
}
