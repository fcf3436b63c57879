package llm

import "talaria/shared/model"

// The dialects, by their api_mode in config.yaml.
const (
	chatMode      = "chat_completions"
	responsesMode = "codex_responses"
	anthropicMode = "anthropic_messages"
	bedrockMode   = "bedrock_converse"
	demoMode      = "demo"
)

// Preset is a provider that needs only a key.
type Preset struct {
	ID, Title string
	// Keys are the variables that may hold its key; the first that is set counts.
	Keys []string
	// URLVariable overrides BaseURL.
	URLVariable, BaseURL string
	// Model is the default, if there can be one.
	Model string

	// successors stand in, in order, for a default that the provider no longer has.
	successors []string
	// former is a retired default, which the setup of earlier releases saved as if it had been chosen.
	former  string
	aliases []string
	mode    string
	quirks  model.Quirks
	// keyless providers work without a key, and so are used only when named.
	keyless bool
	// anyName is set where a model's own name may contain a colon.
	anyName bool
	// catalogue is set where GET /models gives windows or prices.
	catalogue bool
	// strictTurns is for Mistral: call ids of nine characters, and no user message right after a tool's.
	strictTurns bool
}

// Presets lists the built-in providers. With no model set, the first that has a key is used,
// so those whose keys often serve other purposes come last.
func Presets() []Preset {
	return []Preset{
		{
			ID: "openrouter", Title: "OpenRouter", Keys: []string{"OPENROUTER_API_KEY"}, Model: "anthropic/claude-sonnet-5",
			successors:  []string{"anthropic/claude-sonnet-5.5"},
			URLVariable: "OPENROUTER_BASE_URL", BaseURL: "https://openrouter.ai/api/v1", catalogue: true, quirks: model.Quirks{NestedEffort: true},
		},
		{
			ID: "anthropic", Title: "Anthropic", Keys: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_TOKEN"}, Model: "claude-sonnet-5",
			successors:  []string{"claude-sonnet-5-5"},
			URLVariable: "ANTHROPIC_BASE_URL", BaseURL: "https://api.anthropic.com", mode: anthropicMode,
		},
		{
			ID: "openai", Title: "OpenAI", aliases: []string{"openai-api"}, Keys: []string{"OPENAI_API_KEY"}, Model: "gpt-5.6-terra",
			successors:  []string{"gpt-6.1-terra"},
			URLVariable: "OPENAI_BASE_URL", BaseURL: "https://api.openai.com/v1", mode: responsesMode, quirks: model.Quirks{CompletionTokens: true},
		},
		{
			ID: "gemini", Title: "Gemini", aliases: []string{"google"}, Keys: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, Model: "gemini-3.7-flash",
			successors:  []string{"gemini-3.8-flash"},
			URLVariable: "GEMINI_BASE_URL", BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai", quirks: model.Quirks{SignedCalls: true},
		},
		{
			ID: "nous", Title: "Nous Portal", Keys: []string{"NOUS_API_KEY"}, Model: "anthropic/claude-sonnet-4.6",
			successors:  []string{"anthropic/claude-sonnet-5"},
			URLVariable: "NOUS_BASE_URL", BaseURL: "https://inference-api.nousresearch.com/v1", catalogue: true, quirks: model.Quirks{NestedEffort: true},
		},
		{
			ID: "deepseek", Title: "DeepSeek", Keys: []string{"DEEPSEEK_API_KEY"}, Model: "deepseek-v4-pro",
			successors:  []string{"deepseek-flash"},
			URLVariable: "DEEPSEEK_BASE_URL", BaseURL: "https://api.deepseek.com/v1", quirks: model.Quirks{AlwaysReasoned: true},
		},
		{
			ID: "xai", Title: "xAI", Keys: []string{"XAI_API_KEY"}, Model: "grok-4.5",
			successors:  []string{"grok-4.7"},
			URLVariable: "XAI_BASE_URL", BaseURL: "https://api.x.ai/v1",
		},
		{
			ID: "alibaba", Title: "Alibaba", aliases: []string{"dashscope"}, Keys: []string{"DASHSCOPE_API_KEY"}, Model: "qwen3.7-plus",
			successors:  []string{"qwen3.8-max"},
			URLVariable: "DASHSCOPE_BASE_URL", BaseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
		},
		{
			ID: "zai", Title: "Z.ai", aliases: []string{"z.ai", "glm"}, Keys: []string{"GLM_API_KEY", "ZAI_API_KEY"}, Model: "glm-5.3",
			successors:  []string{"glm-5.2"},
			URLVariable: "GLM_BASE_URL", BaseURL: "https://api.z.ai/api/paas/v4",
		},
		{
			ID: "kimi", Title: "Kimi", aliases: []string{"kimi-coding", "moonshot"}, Keys: []string{"KIMI_API_KEY", "MOONSHOT_API_KEY"}, Model: "kimi-k3",
			successors:  []string{"kimi-k3.1-pro"},
			URLVariable: "KIMI_BASE_URL", BaseURL: "https://api.moonshot.ai/v1", quirks: model.Quirks{AlwaysReasoned: true},
		},
		{
			ID: "minimax", Title: "MiniMax", Keys: []string{"MINIMAX_API_KEY"}, Model: "MiniMax-M3",
			successors:  []string{"MiniMax-M3.1-Flash"},
			URLVariable: "MINIMAX_BASE_URL", BaseURL: "https://api.minimax.io/anthropic", mode: anthropicMode,
		},
		{
			ID: "fireworks", Title: "Fireworks", Keys: []string{"FIREWORKS_API_KEY"}, Model: "accounts/fireworks/models/glm-5p3",
			successors: []string{"accounts/fireworks/models/kimi-k3"}, former: "accounts/fireworks/models/deepseek-v4-pro-0813",
			URLVariable: "FIREWORKS_BASE_URL", BaseURL: "https://api.fireworks.ai/inference/v1",
		},
		{
			ID: "azure", Title: "Azure", aliases: []string{"azure-foundry"}, Keys: []string{"AZURE_FOUNDRY_API_KEY", "AZURE_OPENAI_API_KEY"}, Model: "gpt-5.6-terra",
			successors:  []string{"gpt-5"},
			URLVariable: "AZURE_FOUNDRY_BASE_URL", mode: responsesMode, quirks: model.Quirks{CompletionTokens: true},
		},
		{
			ID: "groq", Title: "Groq", Keys: []string{"GROQ_API_KEY"}, Model: "openai/gpt-oss-120b",
			successors: []string{"qwen/qwen3.8-27b"}, former: "moonshotai/kimi-k2-instruct-0905",
			URLVariable: "GROQ_BASE_URL", BaseURL: "https://api.groq.com/openai/v1", catalogue: true, quirks: model.Quirks{NoStreamOptions: true},
		},
		{
			ID: "mistral", Title: "Mistral", Keys: []string{"MISTRAL_API_KEY"}, Model: "mistral-large-latest",
			successors:  []string{"mistral-medium-latest"},
			URLVariable: "MISTRAL_BASE_URL", BaseURL: "https://api.mistral.ai/v1", catalogue: true, strictTurns: true, quirks: model.Quirks{NoStreamOptions: true},
		},
		{
			ID: "huggingface", Title: "Hugging Face", aliases: []string{"hf"}, Keys: []string{"HF_TOKEN"}, Model: "zai-org/GLM-5.3:together",
			successors: []string{"moonshotai/Kimi-K3:together"}, former: "zai-org/GLM-5.2:fireworks-ai",
			URLVariable: "HF_BASE_URL", BaseURL: "https://router.huggingface.co/v1",
		},
		{
			ID: "bedrock", Title: "Bedrock", Keys: []string{"AWS_BEARER_TOKEN_BEDROCK"}, Model: "global.anthropic.claude-sonnet-5",
			successors:  []string{"global.anthropic.claude-sonnet-5-5"},
			URLVariable: "BEDROCK_BASE_URL", mode: bedrockMode, keyless: true, anyName: true,
		},
		{
			ID: "ollama", Title: "Ollama", Keys: []string{"OLLAMA_API_KEY"},
			URLVariable: "OLLAMA_BASE_URL", BaseURL: "http://127.0.0.1:11434/v1", keyless: true, anyName: true,
		},
		{
			ID: "custom", Title: "The model server", aliases: []string{"vllm", "llamacpp"}, Keys: []string{"OPENAI_API_KEY"},
			URLVariable: "OPENAI_BASE_URL", keyless: true, anyName: true,
		},
		{ID: "demo", Title: "The scripted tour", Model: "tour", mode: demoMode, keyless: true},
	}
}

// NeedsKey reports whether the provider is useless without one.
func (p Preset) NeedsKey() bool { return !p.keyless }
