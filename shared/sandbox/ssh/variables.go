package ssh

import "talaria/shared/config"

// Variables declares where the machine is, and the key to it.
func Variables() []config.Variable {
	return []config.Variable{{Name: "TERMINAL_SSH_KEY", Secret: true, HostOnly: true}, {Name: "TERMINAL_SSH_*", HostOnly: true}}
}
