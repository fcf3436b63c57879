package daytona

import "talaria/shared/config"

// Variables declares the service's key and address.
func Variables() []config.Variable {
	return []config.Variable{{Name: "DAYTONA_API_KEY", Secret: true, HostOnly: true}, {Name: "DAYTONA_API_URL", HostOnly: true}}
}
