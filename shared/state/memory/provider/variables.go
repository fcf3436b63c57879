package provider

import "talaria/shared/config"

// Variables declares the services' keys and addresses.
func Variables() (variables []config.Variable) {
	for _, name := range []string{"MEM0", "HONCHO", "SUPERMEMORY"} {
		variables = append(variables, config.Service(name+"_BASE_URL", name+"_API_KEY")...)
	}
	return variables
}
