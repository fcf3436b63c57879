package openaiapi

import "talaria/shared/config"

// Variables declares the API's own key and options.
func Variables() []config.Variable {
	return []config.Variable{{Name: "API_SERVER_KEY", Secret: true}, {Name: "API_SERVER_CORS_ORIGINS"}, {Name: "API_SERVER_MODEL_NAME"}}
}
