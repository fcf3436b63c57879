package approval

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"talaria/shared/base/lazy"
)

const (
	shells       = "sh bash zsh dash ksh ash fish"
	interpreters = "python python2 python3 perl ruby node php"
	databases    = "psql mysql mariadb sqlite3 duckdb clickhouse-client sqlcmd mongosh mongo redis-cli"
	networkTools = "curl wget nc ncat netcat socat telnet ssh scp sftp ftp rsync gh glab lynx w3m links http https aria2c yt-dlp dig nslookup whois"
)

// Danger is one kind of risk in a command.
type Danger struct {
	// Kind is what a lasting approval covers.
	Kind string
	// Does completes "This command ...".
	Does string
	// Low dangers may be cleared by a model in smart mode.
	Low bool
	in  func(call) bool
}

var (
	systemPath  = lazy.Regexp(`^/(etc|usr|s?bin|lib\d*|boot|sys|var/(lib|log|spool)|System|Library)(/|$)`)
	diskDevice  = lazy.Regexp(`^/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper|md\d|loop|k?mem)`)
	startupFile = lazy.Regexp(`(^|/)\.(bashrc|bash_profile|bash_login|profile|zshrc|zshenv|zprofile|config/(autostart|systemd|fish)(/.*)?)$`)
	secretFile  = lazy.Regexp(`(^|[/@=])(\.env|\.netrc|\.pgpass|\.git-credentials|\.aws/credentials|\.kube/config|\.ssh/id_\w+|\.gnupg(/.*)?|etc/shadow|proc/[^/]+/environ)$`)
	// keyFile adds what is left out of copies, though a command that names it is not worth a question.
	keyFile     = lazy.Regexp(`(^|/)(\.env\.(local|dev|prod|stag|test)\w*(\.local)?|\.npmrc|\.pypirc|id_(rsa|ecdsa|ed25519)|[^/]+\.(p12|pfx))$`)
	secretDir   = lazy.Regexp(`(^|/)\.(ssh|aws)(/[^/]*[*?])?$`)
	sshFile     = lazy.Regexp(`(^|/)\.ssh(/|$)`)
	gitHook     = lazy.Regexp(`(^|/)\.git/(hooks/|config$)`)
	everything  = lazy.Regexp(`^(/|~|/\*|~/\*|/(home|root|Users|var)(/[^/]+)?)$`)
	openMode    = lazy.Regexp(`^[0-7]?[0-7]{2}[2367]$|(^|,)[ug]*[oa][ugoa]*[+=][rxX]*w`)
	setuidMode  = lazy.Regexp(`^[2-7][0-7]{3}$|[+=][rwx]*s`)
	dropSQL     = lazy.Regexp(`(?i)\b(drop\s+(table|database|schema)|truncate\s+\w|flushall|flushdb|dropDatabase)`)
	changeSQL   = lazy.Regexp(`(?i)\b(delete\s+from|update\s+\S+\s+set)\b[^;]*`)
	whereSQL    = lazy.Regexp(`(?i)\bwhere\b`)
	codeDeletes = lazy.Regexp(`\b(rmtree|remove_tree|rm_rf|rmSync|removedirs)\b`)
	codeRuns    = regexp.MustCompile(`\b(subprocess|child_process|ctypes|pty|__import__)\b|\bsystem\s*\(\s*[^\s)]|\b(popen|execv\w*|spawn\w*|terminal)\s*\(|(^|[^.\w])(exec|eval)\s*\(`)
)

// Dangers lists every kind that commands are checked for.
func Dangers() []Danger {
	return slices.Concat(fileDangers(), systemDangers(), hiddenDangers(), serviceDangers())
}

// HoldsCredentials reports whether a file's name says that it does.
func HoldsCredentials(name string) bool {
	return secretFile().MatchString(name) || keyFile().MatchString(name)
}

func fileDangers() []Danger {
	return []Danger{
		{"delete-everything", "deletes a home or system folder", false, func(c call) bool {
			return c.is("rm") && (anyPath(c.paths(c.operands()), everything) || anyPath(c.paths(c.operands()), systemPath)) ||
				c.is("mv") && len(c.operands()) > 1 && anyPath(c.operands()[:1], everything)
		}},
		{"recursive-delete", "deletes a folder and all in it", true, func(c call) bool {
			return c.is("rm") && c.flag("rR", "--recursive") && !c.inScratch() || c.is("rimraf") || codeDeletes().MatchString(c.code())
		}},
		{"bulk-delete", "deletes whatever a search, pattern or loop finds", true, call.deletesInBulk},
		{"shred", "destroys data beyond recovery", false, func(c call) bool { return c.is("shred wipefs blkdiscard") }},
		{"format-disk", "formats or partitions a disk", false, func(c call) bool {
			return strings.HasPrefix(c.name, "mkfs") || c.is("mke2fs mkswap fdisk sfdisk sgdisk parted diskutil")
		}},
		{"write-device", "writes straight to a disk", false, writesTo(diskDevice)},
		{"write-system", "changes system files", false, writesTo(systemPath)},
		{"write-startup", "changes what runs at login", false, writesTo(startupFile)},
		{"write-ssh", "changes SSH keys or settings", false, writesTo(sshFile)},
		{"write-git-hook", "changes what git runs", true, writesTo(gitHook)},
		{"credentials", "touches a file of credentials", false, func(c call) bool {
			return c.opensFiles() && anyPath(c.paths(c.args), secretFile) || anyPath(c.paths(slices.Concat(c.reads, c.writes)), secretFile) ||
				c.is("tar zip cp rsync scp cat grep base64") && anyPath(c.args, secretDir)
		}},
		{"open-permissions", "lets everyone write to a file", true, func(c call) bool { return c.is("chmod") && anyPath(c.args[:min(3, len(c.args))], openMode) }},
		{"setuid", "lets a program run with others' rights", false, func(c call) bool { return c.is("chmod") && anyPath(c.args, setuidMode) || c.is("setcap") }},
		{"recursive-ownership", "changes who owns a whole folder", true, func(c call) bool { return c.is("chown chgrp") && c.flag("R", "--recursive") }},
	}
}

func systemDangers() []Danger {
	return []Danger{
		{"privilege", "runs as another user", false, func(c call) bool { return c.is("sudo su doas pkexec") }},
		{"power", "shuts the machine down", false, func(c call) bool {
			return c.is("shutdown reboot halt poweroff") || c.is("init telinit systemctl") && c.has("0 6 reboot poweroff halt")
		}},
		{"stop-service", "stops or restarts a service", true, func(c call) bool {
			return c.is("systemctl service launchctl") && c.has("stop restart disable mask kill unload bootout")
		}},
		{"kill-processes", "ends processes wholesale", false, func(c call) bool {
			return c.is("pkill killall killall5") || c.is("kill") && len(c.args) > 0 && among(c.args[len(c.args)-1], "-1 1")
		}},
		{"accounts", "changes user accounts", false, func(c call) bool { return c.is("useradd userdel usermod adduser deluser passwd chpasswd visudo") }},
		{"firewall", "changes the firewall", false, func(c call) bool { return c.is("iptables ip6tables nft ufw firewall-cmd pfctl") }},
		{"kernel", "changes the kernel or its mounts", false, func(c call) bool {
			return c.is("insmod rmmod modprobe mount umount swapoff") && len(c.args) > 0 || c.is("sysctl") && strings.Contains(c.String(), "=")
		}},
		{"schedule", "changes the machine's scheduled jobs", false, func(c call) bool { return c.is("crontab") && !c.has("-l") || c.is("at systemd-run") }},
		{"remove-packages", "removes system packages", true, func(c call) bool {
			return c.is("apt apt-get dnf yum apk brew zypper") && c.has("remove purge autoremove erase del uninstall")
		}},
		{"control-agent", "changes Talaria itself", false, func(c call) bool { return c.is("talaria") }},
	}
}

func hiddenDangers() []Danger {
	return []Danger{
		{"piped-code", "runs code that another command produces", false, func(c call) bool {
			operands := c.operands()
			fromPipe := c.piped && (len(operands) == 0 || c.has("- -s /dev/stdin"))
			return c.is(shells+" source . "+interpreters) && (fromPipe && !c.flag("m") || slices.Contains(slices.Concat(operands[:min(1, len(operands))], c.reads), "/dev/fd/"+unknown))
		}},
		{"hidden-command", "runs a program whose name is only known when it runs", false, func(c call) bool {
			return strings.ContainsAny(c.name, unknown+"*?") || len(c.name) > 2 && strings.Contains(c.name, "[")
		}},
		{"code-runs-commands", "has code that starts other programs", true, func(c call) bool { return codeRuns.MatchString(c.code()) }},
		{"remote-shell", "hands a shell to the network", false, func(c call) bool {
			sockets := strings.Join(slices.Concat(c.reads, c.writes), " ")
			return c.is("nc ncat netcat") && c.flag("ec", "--exec", "--sh-exec") || c.is("socat") && strings.Contains(strings.ToLower(c.String()), "exec:") ||
				strings.Contains(sockets, "/dev/tcp/") || strings.Contains(sockets, "/dev/udp/")
		}},
		{"upload", "sends a file to another machine", true, func(c call) bool {
			fromFile := slices.ContainsFunc(c.args, func(arg string) bool {
				return strings.HasPrefix(arg, "@") || strings.HasPrefix(arg, "-d@") || strings.Contains(arg, "=@")
			})
			return c.is("curl") && (fromFile || c.has("-T --upload-file")) || c.is("wget") && strings.Contains(c.String(), "--post-file") ||
				c.is("scp rsync") && len(c.args) > 0 && strings.Contains(c.args[len(c.args)-1], ":")
		}},
	}
}

func serviceDangers() []Danger {
	return []Danger{
		{"git-discard", "throws away uncommitted work", true, func(c call) bool { return c.is("git") && c.discardsWork() }},
		{"git-force-push", "overwrites or deletes a remote branch", false, func(c call) bool {
			return c.is("git") && c.has("push") && (c.flag("fd", "--force-with-lease", "--delete", "--mirror") || strings.Contains(c.String(), " +") || strings.Contains(c.String(), " :"))
		}},
		{"git-rewrite", "deletes a branch or rewrites history", true, func(c call) bool {
			return c.is("git") && (c.has("branch") && c.flag("D") || c.has("filter-branch filter-repo") || c.subcommand() == "reflog" && c.has("expire delete"))
		}},
		{"sql-drop", "drops or empties a table or database", false, func(c call) bool { return c.is("dropdb") || dropSQL().MatchString(c.query()) }},
		{"sql-every-row", "changes every row of a table", false, func(c call) bool {
			return slices.ContainsFunc(changeSQL().FindAllString(c.query(), -1), func(statement string) bool { return !whereSQL().MatchString(statement) })
		}},
		{"containers", "removes containers or gives one the host", true, func(c call) bool {
			return c.is("docker podman docker-compose") && c.has("rm rmi prune kill down --privileged")
		}},
		{"destroy-infrastructure", "deletes or replaces cloud resources", false, func(c call) bool {
			deletes := slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "delete") || strings.HasPrefix(arg, "terminate-") })
			return c.is("aws gcloud gsutil az kubectl helm terraform tofu pulumi cdk gh") && (deletes || c.has("destroy -destroy rm rb uninstall drain --delete")) ||
				c.is("terraform tofu") && c.subcommand() == "apply" || c.is("rclone") && (deletes || among(c.subcommand(), "purge sync"))
		}},
		{"publish", "publishes a package", false, func(c call) bool {
			return c.is("npm pnpm yarn cargo twine poetry uv") && c.has("publish unpublish upload")
		}},
	}
}

func anyPath(words []string, pattern func() *regexp.Regexp) bool {
	return slices.ContainsFunc(words, func(word string) bool { return pattern().MatchString(path.Clean(word)) })
}

func writesTo(pattern func() *regexp.Regexp) func(call) bool {
	return func(c call) bool {
		targets, operands := slices.Clone(c.writes), c.operands()
		switch {
		case c.is("tee truncate mv chmod chown"), c.is("sed perl") && c.flag("i", "--in-place"):
			targets = append(targets, operands...)
		case c.is("cp install ln rsync"):
			targets = append(targets, operands[max(0, len(operands)-1):]...)
		}
		for i, arg := range c.args {
			if target, ok := strings.CutPrefix(arg, "of="); ok && c.is("dd") {
				targets = append(targets, target)
			} else if i > 0 && c.is("curl wget cp") && among(c.args[i-1], "-o -O -t --output") {
				targets = append(targets, arg)
			}
		}
		return anyPath(c.paths(targets), pattern)
	}
}

func (c call) interprets() bool { return c.is(interpreters) || strings.HasPrefix(c.name, "python3.") }

// code is what an interpreter is given to run.
func (c call) code() string {
	if c.is("awk gawk mawk") {
		return strings.Join(c.args, " ")
	}
	if !c.interprets() {
		return ""
	}
	return c.inline("cer") + "\n" + c.input
}

func (c call) query() string {
	if !c.is(databases) {
		return ""
	}
	return strings.Join(append([]string{c.input}, c.args...), ";")
}
