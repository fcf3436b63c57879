package skill

import "talaria/shared/config"

// Variables declares the key that skills are signed with.
func Variables() []config.Variable {
	return []config.Variable{{Name: KeyVariable, Secret: true, HostOnly: true, Local: true}}
}
