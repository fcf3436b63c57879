package media

import (
	"slices"

	"talaria/shared/config"
)

// Variables declares the keys and addresses of the services that are no model providers too.
func Variables() []config.Variable {
	return slices.Concat(
		config.Service("STT_OPENAI_BASE_URL", "VOICE_TOOLS_OPENAI_KEY"),
		config.Service("ELEVENLABS_BASE_URL", "ELEVENLABS_API_KEY"),
		config.Service("FAL_BASE_URL", "FAL_KEY"),
	)
}
