package web

import "talaria/shared/config"

// Variables declares the search services' keys and addresses.
func Variables() (variables []config.Variable) {
	for _, e := range engines() {
		variables = append(variables, config.Service(e.urlName)...)
		if e.needs != "" && e.needs != e.urlName {
			variables = append(variables, config.Service("", e.needs)...)
		}
	}
	return variables
}
