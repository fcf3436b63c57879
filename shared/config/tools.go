package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// ToolSettings are the sections for the web, media, MCP servers and hooks.
type ToolSettings struct {
	Web      Web      `yaml:"web"`
	Browser  Browser  `yaml:"browser"`
	ImageGen ImageGen `yaml:"image_gen"`
	TTS      TTS      `yaml:"tts"`
	STT      STT      `yaml:"stt"`
	// PlatformToolsets are, for each platform named, the only toolsets offered there.
	PlatformToolsets map[string][]string `yaml:"platform_toolsets"`
	MCPServers       MCPServers          `yaml:"mcp_servers"`
	Hooks            Hooks               `yaml:"hooks"`
}

// Web chooses the search service. Empty or auto means the first whose variable is set.
type Web struct {
	Backend string `yaml:"backend" oneof:"auto brave tavily exa firecrawl searxng duckduckgo" alias:"=auto ddgs=duckduckgo brave-free=brave"`
}

// Browser says which Chromium the browser tools drive.
type Browser struct {
	// CDPURL is a remote browser. BROWSER_CDP_URL overrides it.
	CDPURL string `yaml:"cdp_url"`
	// Executable and NoSandbox are for a local one.
	Executable string `yaml:"executable"`
	NoSandbox  bool   `yaml:"no_sandbox"`
}

// Endpoint is an OpenAI-compatible service of its own, such as a local one.
type Endpoint struct {
	BaseURL string `yaml:"base_url"`
	APIKey  string `yaml:"api_key"`
	Model   string `yaml:"model"`
}

// ImageGen chooses who draws.
type ImageGen struct {
	Provider string `yaml:"provider" oneof:"auto fal openai" alias:"=auto"`
	// Model is FAL's.
	Model  string   `yaml:"model"`
	OpenAI Endpoint `yaml:"openai"`
}

// TTS chooses who speaks.
type TTS struct {
	// Provider takes Hermes's default, which has no counterpart here, as auto.
	Provider string `yaml:"provider" oneof:"auto openai elevenlabs" alias:"=auto edge=auto"`
	OpenAI   struct {
		Endpoint `yaml:",inline"`
		Voice    string `yaml:"voice"`
	} `yaml:"openai"`
	ElevenLabs struct {
		VoiceID string `yaml:"voice_id"`
		ModelID string `yaml:"model_id"`
	} `yaml:"elevenlabs"`
}

// STT chooses who transcribes voice notes.
type STT struct {
	Enabled  *bool  `yaml:"enabled"`
	Provider string `yaml:"provider" oneof:"auto openai groq elevenlabs" alias:"=auto local=auto"`
	Language string `yaml:"language"`
	// Timeout is in seconds; zero means 30.
	Timeout int      `yaml:"timeout" min:"0" max:"45"`
	OpenAI  Endpoint `yaml:"openai"`
	Groq    struct {
		Model string `yaml:"model"`
	} `yaml:"groq"`
	ElevenLabs struct {
		ModelID string `yaml:"model_id"`
	} `yaml:"elevenlabs"`
}

// MCPServers are MCP servers by name.
type MCPServers map[string]MCPServer

var (
	serverName  = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)
	notToolName = regexp.MustCompile(`\W`)
)

// ToolName replaces what a tool's name cannot hold.
func ToolName(name string) string { return notToolName.ReplaceAllString(name, "_") }

// CheckServerName refuses a name that could not be part of a key and of a tool's name.
func CheckServerName(name string) error {
	if !serverName.MatchString(name) || len(name) > 40 {
		return fmt.Errorf("server name %.60q must be 1 to 40 letters, digits, - or _", name)
	}
	return nil
}

// Validate refuses names whose tools could not be told apart.
func (s MCPServers) Validate() error {
	for name := range s {
		for other := range s {
			if name != other && strings.HasPrefix(ToolName(name)+"__", ToolName(other)+"__") {
				return fmt.Errorf("the tools of %q and %q would have the same names; rename one", min(name, other), max(name, other))
			}
		}
	}
	return nil
}

// MCPServer is reached at URL, or started with Command.
type MCPServer struct {
	URL       string            `yaml:"url"`
	Headers   map[string]string `yaml:"headers"`
	Transport string            `yaml:"transport" oneof:"auto sse" alias:"=auto http=auto streamable-http=auto streamable_http=auto stdio=auto"`
	Command   string            `yaml:"command"`
	Args      []string          `yaml:"args"`
	Env       map[string]string `yaml:"env"`
	Enabled   *bool             `yaml:"enabled"`
	// Timeout and ConnectTimeout are in seconds; zero means 300 and 60.
	Timeout        int `yaml:"timeout" min:"0" max:"600"`
	ConnectTimeout int `yaml:"connect_timeout" min:"0" max:"600"`
	// Tools filters by the server's own names, with * for anything. Include wins.
	Tools struct {
		Include   []string `yaml:"include"`
		Exclude   []string `yaml:"exclude"`
		Resources *bool    `yaml:"resources"`
		Prompts   *bool    `yaml:"prompts"`
	} `yaml:"tools"`
}

// On reads a switch that is on unless it was turned off.
func On(setting *bool) bool { return setting == nil || *setting }

// Validate asks for exactly one way to reach the server.
func (s MCPServer) Validate() error {
	if (s.URL == "") == (s.Command == "") {
		return errors.New("needs either url or command")
	}
	if s.URL != "" {
		return checkWebAddress(s.URL)
	}
	return nil
}

// Hooks lists HTTP callbacks.
type Hooks struct {
	Outbound []Callback `yaml:"outbound"`
}

// Callback is an address that is told of events.
type Callback struct {
	URL    string   `yaml:"url"`
	Events []string `yaml:"events" oneof:"on_session_start on_session_end on_session_reset pre_llm_call post_llm_call pre_api_request post_api_request pre_tool_call post_tool_call"`
	// Secret, or the variable that SecretEnv names, signs each request.
	Secret    string `yaml:"secret"`
	SecretEnv string `yaml:"secret_env"`
	// Matcher limits the tool events to the tools whose whole name it matches.
	Matcher string `yaml:"matcher"`
	// Timeout is in seconds; zero means 5.
	Timeout int `yaml:"timeout" min:"0" max:"30"`
	// FailOpen lets a tool run when pre_tool_call gets no answer.
	FailOpen bool `yaml:"fail_open"`
}

// Validate refuses a callback that would never be called, or be called unsigned.
func (c Callback) Validate() error {
	if _, err := regexp.Compile(c.Matcher); err != nil {
		return fmt.Errorf("matcher must be a regular expression: %w", err)
	}
	if len(c.Events) == 0 || cmp.Or(c.Secret, c.SecretEnv) == "" {
		return errors.New("each callback needs url, events, and secret or secret_env")
	}
	return checkWebAddress(c.URL)
}

func checkWebAddress(address string) error {
	if placeholder.MatchString(address) {
		return nil // The unset variable has been warned of, and must not stop the rest from loading.
	}
	if u, err := url.Parse(address); err != nil || u.Host == "" || !slices.Contains([]string{"http", "https"}, u.Scheme) {
		return errors.New("url must start with http:// or https://")
	}
	return nil
}

// Unset returns the name in the first ${VAR} that a setting still holds, or nothing.
func Unset(value string) string {
	if match := placeholder.FindStringSubmatch(value); match != nil {
		return match[1]
	}
	return ""
}
