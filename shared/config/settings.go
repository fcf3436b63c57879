// Package config reads an agent's settings: config.yaml, .env and SOUL.md.
package config

import (
	"time"
	_ "time/tzdata" // Lambda and Windows have no zone database.
)

// Config is everything that one agent was set up with. It does not change once loaded.
type Config struct {
	Agent string
	Settings
	Env Env
	// Soul is SOUL.md; empty means the built-in identity.
	Soul string
	// Declared says what is known of variables and platforms.
	Declared Catalog
	// Trusted is set for the host's own agent, whose addresses may be private and whose settings may name programs.
	Trusted bool
	// Lent is set for a hosted agent that has a key from the host's shell, and so always has a ceiling.
	Lent bool
	// Folders are empty in a deployment, which has no disk of its own.
	Folders Folders
	// Warnings name what was ignored in the files.
	Warnings []string
}

// Folders are where a home keeps an agent's files.
type Folders struct{ Home, Workspace, Cache string }

// AtHome reports whether the agent runs on a home, and not in a deployment.
func (c *Config) AtHome() bool { return c.Folders.Home != "" }

// Env holds variables: the process's own over those of .env.
type Env map[string]string

// Settings is config.yaml over the defaults. Each section has a file of its own.
//
// A field's tags say what it accepts: min and max for numbers, oneof for words,
// and alias for other spellings ("false=off"). A type can add Validate() error.
type Settings struct {
	Models          `yaml:",inline"`
	Learning        `yaml:",inline"`
	Channels        `yaml:",inline"`
	CommandSettings `yaml:",inline"`
	ToolSettings    `yaml:",inline"`
	// Timezone is an IANA name; empty means the host's zone.
	Timezone string   `yaml:"timezone"`
	Turn     Turn     `yaml:"agent"`
	Display  Display  `yaml:"display"`
	Memory   Memory   `yaml:"memory"`
	Cron     Cron     `yaml:"cron"`
	Budget   Budget   `yaml:"budget"`
	Security Security `yaml:"security"`
	Serve    Serve    `yaml:"serve"`
	Sessions Sessions `yaml:"sessions"`
}

// Sessions says how long they are kept. Hermes's names for this are not used,
// so that a config.yaml that was imported long ago erases nothing.
type Sessions struct {
	// KeepDays counts from a session's last message; zero keeps it for good.
	KeepDays int `yaml:"keep_days" min:"0" max:"36500"`
}

// Retention is zero if sessions are kept for good.
func (s Sessions) Retention() time.Duration { return time.Duration(s.KeepDays) * 24 * time.Hour }

// Serve is read when `talaria serve` starts, from the agent that it is started for.
type Serve struct {
	// Workers is how many conversations are worked on at once, of all agents together.
	Workers int `yaml:"workers" min:"1" max:"10000"`
}

// Turn bounds what the agent does for one message.
type Turn struct {
	// MaxTurns is the number of model calls in a turn. The name is Hermes's.
	MaxTurns         int      `yaml:"max_turns" min:"1"`
	DisabledToolsets []string `yaml:"disabled_toolsets"`
	// ReasoningEffort is passed to models that reason; empty leaves it to them.
	ReasoningEffort string `yaml:"reasoning_effort"`
	// APIMaxRetries is how often a passing failure is retried before the next fallback.
	APIMaxRetries int `yaml:"api_max_retries" min:"0" max:"20"`
}

// Display says how a running turn shows itself.
type Display struct {
	// BusyInputMode is queue, steer or interrupt.
	BusyInputMode string `yaml:"busy_input_mode" oneof:"queue steer interrupt"`
	// ToolProgress is off, new, all or verbose.
	ToolProgress string `yaml:"tool_progress" oneof:"off new all verbose" alias:"false=off true=all"`
	Streaming    bool   `yaml:"streaming"`
}

// Memory limits the two memory files, in characters.
type Memory struct {
	MemoryCharLimit int `yaml:"memory_char_limit" min:"1" max:"20000"`
	UserCharLimit   int `yaml:"user_char_limit" min:"1" max:"20000"`
	// NudgeInterval is the number of user turns between reviews; zero turns them off.
	NudgeInterval int `yaml:"nudge_interval" min:"0"`
	// WriteApproval makes each of the agent's writes wait for a person.
	WriteApproval bool `yaml:"write_approval"`
	// Provider is an outside memory service that runs beside the files.
	Provider string `yaml:"provider" oneof:"none mem0 honcho supermemory"`
	// RecallOnStart shows the model matching past sessions when a new one starts.
	RecallOnStart bool `yaml:"recall_on_start"`
}

// Defaults are the settings of an empty home.
func Defaults() Settings {
	return Settings{
		Models:          defaultModels(),
		Learning:        defaultLearning(),
		Cron:            defaultCron(),
		Budget:          defaultBudget(),
		CommandSettings: defaultCommandSettings(),
		Turn:            Turn{MaxTurns: 90, APIMaxRetries: 3},
		Display:         Display{BusyInputMode: "queue", ToolProgress: "all", Streaming: true},
		Memory:          Memory{MemoryCharLimit: 2200, UserCharLimit: 1375, NudgeInterval: 10, Provider: "none"},
		Channels:        defaultChannels(),
		Serve:           Serve{Workers: 400},
	}
}

// Location is the agent's time zone.
func (s Settings) Location() *time.Location {
	if zone, err := LoadZone(s.Timezone); err == nil {
		return zone
	}
	return time.Local
}
