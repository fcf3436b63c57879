package llm

import "talaria/shared/config"

// Variables declares the providers' keys and addresses.
func Variables() []config.Variable {
	// Bedrock's dialect signs with the credentials of the shell, which a hosted agent may use only if it was lent them.
	variables := []config.Variable{
		{Name: BedrockVariable, HostOnly: true, Lendable: true, Local: true},
		{Name: "AWS_*", HostOnly: true, Lendable: true, Local: true},
	}
	for _, p := range Presets() {
		variables = append(variables, config.Service(p.URLVariable, p.Keys...)...)
		for _, key := range p.Keys {
			variables = append(variables, config.Service("", key+"_*")...) // The rest of a pool.
		}
	}
	return variables
}
