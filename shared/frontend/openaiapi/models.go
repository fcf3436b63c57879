package openaiapi

import (
	"context"
	"net/http"

	"talaria/shared/config"
)

// modelName is what clients call the agent. The model behind it is the agent's setting, whatever a request names.
func (x *exchange) modelName() string {
	switch name := x.Config.Env["API_SERVER_MODEL_NAME"]; {
	case name != "":
		return name
	case x.Config.Agent == config.MainAgent:
		return "talaria"
	default:
		return x.Config.Agent
	}
}

func (x *exchange) model() object {
	return object{"id": x.modelName(), "object": "model", "created": 0, "owned_by": "talaria"}
}

func (x *exchange) listModels(context.Context) error {
	return writeJSON(x.w, http.StatusOK, object{"object": "list", "data": []object{x.model()}})
}

func (x *exchange) showModel(context.Context) error {
	if x.r.PathValue("model") != x.modelName() {
		return refuse(http.StatusNotFound, "model_not_found", "the only model is %q", x.modelName())
	}
	return writeJSON(x.w, http.StatusOK, x.model())
}
