package approval

import (
	"path"
	"slices"
	"strings"
)

// onlyLooks reports whether a call changes nothing, though its program can.
func (c call) onlyLooks() bool {
	options := c.args
	if end := slices.Index(options, "--"); end >= 0 {
		options = options[:end]
	}
	given := call{args: options}
	switch {
	case c.allAmong("--help --version") && len(c.args) > 0:
		return true
	case c.is("npm pnpm yarn cargo poetry uv kubectl helm aws rsync rclone git apt apt-get") && given.has("--dry-run --dryrun --dry-run=client --dry-run=server"):
		return true
	case c.is("rsync"):
		return given.flag("n")
	case c.is("git"):
		return among(c.subcommand(), "push clean rm") && given.flag("n")
	case c.is("terraform tofu pulumi"):
		return among(c.subcommand(), "plan preview")
	case c.is("fdisk sfdisk parted sgdisk"):
		return slices.ContainsFunc(options, func(arg string) bool { return among(arg, "-l --list -p --print print") }) &&
			!slices.ContainsFunc(options, func(arg string) bool {
				return !among(arg, "-l --list -p --print print -s") && !strings.HasPrefix(arg, "/dev/")
			})
	case c.is("diskutil nft ufw"):
		return among(c.subcommand(), "list info status show version") && !strings.Contains(c.String(), ";")
	case c.is("iptables ip6tables"):
		return given.flag("LS", "--list") && !given.flag("ADIRFZNXPE", "--flush", "--zero", "--append", "--delete", "--policy")
	case c.is("firewall-cmd"):
		return !slices.ContainsFunc(options, func(arg string) bool {
			return !strings.HasPrefix(arg, "--list") && !strings.HasPrefix(arg, "--get") && arg != "--state"
		})
	case c.is("talaria"):
		return c.allAmong("version help -h -v") || slices.Equal(options[max(0, len(options)-1):], []string{"--help"})
	case c.is("mount"):
		return c.allAmong("-l -v")
	default:
		return false
	}
}

func (c call) allAmong(words string) bool {
	return !slices.ContainsFunc(c.args, func(arg string) bool { return !among(arg, words) })
}

// subcommand is the first word that is no option, such as git's "push".
func (c call) subcommand() string { return append(skipOptions(c.args, "Cc"), "")[0] }

// opensFiles is false for the calls that see a file's name or size and never its content.
func (c call) opensFiles() bool {
	switch {
	case c.is("git"):
		return !among(c.subcommand(), "check-ignore status ls-files") && (c.subcommand() != "rm" || !c.has("--cached"))
	case c.is("cp"):
		// Starting from a template is the usual way to make a .env.
		operands := c.operands()
		return len(operands) != 2 || !among(path.Ext(operands[0]), ".example .sample .template .dist") || path.Base(operands[1]) != ".env"
	case c.is("wc du"):
		return c.flag("", "--files0-from")
	default:
		return !c.is("echo printf ls stat test [ touch chmod realpath")
	}
}
