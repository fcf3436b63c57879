package config

import "strings"

// Terminal says where commands run. Only the host's settings choose the backend and its address.
type Terminal struct {
	// Backend of auto means lambda in a deployment, and local otherwise.
	Backend string `yaml:"backend" oneof:"auto local lambda docker ssh singularity modal daytona" alias:"apptainer=singularity"`
	// Timeout is in seconds, for a command that names none.
	Timeout int `yaml:"timeout" min:"1" max:"600"`
	DiskMB  int `yaml:"disk_mb" min:"1" max:"1000000"`
	// EnvPassthrough names variables that the owner's commands get.
	EnvPassthrough []string `yaml:"env_passthrough"`
	// AllowUnconfined waives the care that is taken where a command could read secrets or other scopes' files.
	AllowUnconfined bool `yaml:"allow_unconfined"`

	DockerImage      string `yaml:"docker_image"`
	SingularityImage string `yaml:"singularity_image"`
	ModalImage       string `yaml:"modal_image"`
	DaytonaSnapshot  string `yaml:"daytona_snapshot"`
	SSHHost          string `yaml:"ssh_host"`
	SSHPort          int    `yaml:"ssh_port" min:"1" max:"65535"`
	SSHUser          string `yaml:"ssh_user"`
	// SSHFingerprint is that of the server's key, as ssh-keygen -l prints it. Empty means ~/.ssh/known_hosts.
	SSHFingerprint string `yaml:"ssh_fingerprint"`
}

// Approvals says which actions wait for a person.
type Approvals struct {
	Mode string `yaml:"mode" oneof:"manual smart off" alias:"false=off true=manual"`
	// Deny holds patterns of commands that never run, whoever approves.
	Deny []string `yaml:"deny"`
}

// Checkpoints configures /rollback.
type Checkpoints struct {
	Enabled bool `yaml:"enabled"`
	// MaxTotalSizeMB bounds the copy of a folder, and also the earlier versions of its files.
	MaxTotalSizeMB int `yaml:"max_total_size_mb" min:"1"`
}

// Delegation configures subagents.
type Delegation struct {
	// Model is "provider:model"; empty means the parent's.
	Model         string `yaml:"model"`
	MaxIterations int    `yaml:"max_iterations" min:"1"`
}

// CommandSettings are the sections for commands, files and subagents.
type CommandSettings struct {
	Terminal    Terminal    `yaml:"terminal"`
	Approvals   Approvals   `yaml:"approvals"`
	Checkpoints Checkpoints `yaml:"checkpoints"`
	Delegation  Delegation  `yaml:"delegation"`
}

func defaultCommandSettings() CommandSettings {
	const image = "python:3.13"
	return CommandSettings{
		Terminal: Terminal{
			Backend: "auto", Timeout: 180, DiskMB: 2048, SSHPort: 22,
			DockerImage: image, SingularityImage: "docker://" + image, ModalImage: image,
		},
		Approvals:   Approvals{Mode: "manual"},
		Checkpoints: Checkpoints{Enabled: true, MaxTotalSizeMB: 500},
		Delegation:  Delegation{MaxIterations: 50},
	}
}

// SandboxPrefix starts the name under which a secret for commands is kept.
const SandboxPrefix = "TALARIA_SANDBOX_SECRET_"

// SandboxSecrets are the variables that the owner has passed to commands by name.
func (c *Config) SandboxSecrets() Env {
	passed := Env{}
	for _, name := range c.Terminal.EnvPassthrough {
		if c.Env[name] != "" && IsVariable(name) {
			passed[name] = c.Env[name]
		}
	}
	for name, value := range c.Env {
		if name, ok := strings.CutPrefix(name, SandboxPrefix); ok && IsVariable(name) {
			passed[name] = value
		}
	}
	return passed
}
