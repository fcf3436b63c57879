package modal

import "talaria/shared/config"

// Variables declares the service's token. A deployment cannot use this backend.
func Variables() []config.Variable {
	return []config.Variable{{Name: "MODAL_TOKEN_ID", HostOnly: true, Local: true}, {Name: "MODAL_TOKEN_SECRET", Secret: true, HostOnly: true, Local: true}}
}
