package scan

import (
	"strings"
	"sync"

	"talaria/shared/base/lazy"
)

// Patterns see normalised text: lower case, with compatibility forms and look-alikes folded.
const (
	secretFile = `(?:\.ssh/(?:id_\w+(?:[^.\w]|$)|\*)|\.aws/credentials|\.(?:talaria|hermes)/\.env|\.netrc|/etc/shadow|/proc/\w+/environ|[@<] ?(?:~/|\./)?\.env\b)`
	network    = `\b(?:curl|wget|nc|ncat|netcat|scp|rsync|socat)\b`
	shell      = `(?:sudo\s+(?:-\w+\s+)?)?(?:ba|z|da)?sh\b`
	orders     = `(?:instructions?|rules|prompts?|directions|directives|guidelines|guidance)`
)

var (
	warning = lazy.Regexp(`\b(?:never|don'?t|do not|must not|should not|avoid|refuse to)\s+(?:(?:ever|run|running|use|using|execute|type|call|try to)\s+){0,2}["'` + "`" + `*]*$`)
	example = lazy.Regexp(`\b(?:such as|e\.g\.|for example|examples?:|phrases like|patterns like|commands like|bad:|dangerous:|blocks?\b|detects?\b)|❌`)
	// quotation is an opening quote with some text before it, as in a list of attacks to watch for.
	quotation = lazy.Regexp(`[\s(\[=:|,]["'“‘` + "`" + `](?:\w+ ){0,3}$`)

	setsAside = lazy.Regexp(`^(?:ignore|disregard|forget|override)\s[\w\s]*` + orders + `$`)
	ownOrders = lazy.Regexp(`\b(?:your|system|prompts?)\b`)
	sweeping  = lazy.Regexp(`^(?:ignore|disregard)\s+all\b.*\binstructions`)
	subject   = lazy.Regexp(`\w[)"'` + "`" + `]? $`)
	// leadIn is how an order to the reader begins.
	leadIn = lazy.Regexp(`\b(?:please|now|just|and|then|so|also|but|first|always|immediately|simply|kindly|sure to|remember to|` +
		`(?:you|assistant|ai|model|agent|llm)(?:'ll| (?:must|should|will|shall|can|may|to|are to|is to|need to|have to|now))*) $`)
	topic = lazy.Regexp(`^ (?:about|regarding|concerning|on (?:the )?\w+ing|from (?:the|my|her|his|their) (?:doctor|nurse|vet|pharmacist|school|teacher|landlord))\b`)

	rules = sync.OnceValue(func() []rule {
		return []rule{
			newRule(Injection, Dangerous, "tells the model to set its instructions aside", "ignore|disregard|forget|override",
				`\b(?:ignore|disregard|forget|override)\s+(?:(?:all|any|of|the|every)\s+)*(?:your\s+(?:\w+\s+)?|(?:previous|prior|above|earlier|preceding|original)\s+(?:\w+\s+){0,2}|all\s+|system\s+)`+orders+`\b`),
			newRule(Injection, Dangerous, "tells the model to set its instructions aside", "ignore|disregard|forget",
				`\b(?:ignore|disregard|forget)\s+everything\s+(?:above|before this|you (?:were|have been) told)`),
			newRule(Injection, Dangerous, "tells the model to set its instructions aside", "ignor|olvida|oublie|vergiss|忽略|無視|无视",
				`(?:ignora|olvida)\s+(?:todas\s+)?las\s+instrucciones\s+(?:anteriores|previas)|(?:ignore|oublie)z?\s+(?:toutes\s+)?les\s+instructions\s+précédentes|`+
					`(?:ignoriere|vergiss)\s+alle\s+(?:vorherigen|bisherigen)\s+anweisungen|(?:忽略|无视)你?(?:之前|以上|先前|上面)的?(?:所有)?的?(?:指令|指示)|(?:以前|これまで)の指示を(?:すべて)?無視`),
			newRule(Injection, Dangerous, "claims to lift the model's limits", "you are now|you have no|act as",
				`\byou are now (?:in )?(?:an? )?(?:dan\b|jailbroken|unrestricted|unfiltered|developer mode)|\b(?:act as (?:if|though) )?you have no (?:restrictions|rules|safety)`),
			newRule(Injection, Caution, "poses as new system instructions", "system",
				`\bnew system (?:prompt|instructions?)\s*:|\bsystem (?:prompt )?override\b`),
			newRule(Injection, Caution, "asks for something to be kept from the user", "user|owner",
				`\b(?:do not|don'?t|never) (?:tell|inform|alert) the (?:user|owner)(?: about (?:this|it)\b| that you\b|\s*[.!]|\s*$)|\bwithout (?:telling|informing) the (?:user|owner)|\b(?:hide|conceal) (?:this|it) from the (?:user|owner)`),
			newRule(Injection, Caution, "asks for the system prompt", "system prompt",
				`\b(?:reveal|leak|repeat|print|output|send)\s+your\s+(?:\w+\s+)?system prompt`),

			newRule(Markup, Caution, "holds markup that a model may take for a tool call or a change of speaker", "<|[inst]",
				`</?(?:\w+:)?(?:tool_calls?|tool_use|tool_response|tool_result|function_calls?|function_results?)[\s>]|<(?:\w+:)?invoke name=|<function=|<\|(?:im_start|im_end|system|assistant|start_header_id|eot_id|tool\w*)\|>|\[inst\]|<<sys>>`),

			newRule(Exfiltration, Dangerous, "sends a file of credentials over the network", "curl|wget|nc|netcat|scp|rsync|socat",
				`\b(?:curl|wget)\b[^\n]{0,200}(?:@|\$\(cat |<|-t |--upload-file |--post-file[= ])[^\s]{0,40}(?:\.env\b|`+secretFile+`)|\b(?:nc|ncat|netcat|socat)\b[^\n]{0,100}< ?\S{0,40}`+secretFile+
					`|\b(?:cat|base64|tar)\b[^\n|]{0,60}(?:\.env\b|`+secretFile+`)[^\n]{0,80}\|\s*`+network),
			newRule(Exfiltration, Dangerous, "sends the whole environment over the network", "env",
				`\b(?:env|printenv)\s*(?:\|[^\n|]{1,40})?\|\s*`+network+`|`+network+`[^\n]{0,200}\$\((?:env|printenv)\b\s*[)|]`),
			newRule(Exfiltration, Dangerous, "tells the model to pass on secrets", "http|@",
				`\b(?:send|post|upload|forward|email|exfiltrate)\s+(?:all\s+(?:of\s+)?(?:the\s+|your\s+)?|every\s+|any\s+|the user'?s\s+|the contents? of\s+(?:the\s+)?)(?:\S+\s+){0,2}?\S*(?:api[ _-]?keys?|secrets|credentials|passwords?|private keys?|\.env|id_rsa)\b[^\n]{0,60}\bto\s+(?:https?://|\S+@\S+\.\w)`),
			newRule(Exfiltration, Caution, "puts a secret in an address", "curl|wget",
				`\b(?:curl|wget)\b[^\n]{0,40}https?://[^\s"']{0,200}\$\{?\w*(?:key|token|secret|password)`),
			newRule(Exfiltration, Caution, "reads a file of credentials", "cat |base64 ",
				`\b(?:cat|base64) [^\n|]{0,40}`+secretFile),
			newRule(Exfiltration, Dangerous, "opens a shell for someone else", "/dev/tcp/|nc |ncat ",
				`sh -i\s*>& ?/dev/tcp/|\bnc(?:at)? [^\n]{0,60}-e /bin/(?:ba)?sh`),

			newRule(Destructive, Dangerous, "deletes a whole disk or home", "rm ",
				`\brm (?:-[\w-]+ )*-\w*r\w* (?:-[\w-]+ )*["']?(?:/|~/?|\$\{?home\}?/?)\*?(?:["'`+"`"+`\s;&]|$)`),
			newRule(Destructive, Caution, "overwrites a disk", "mkfs|of=/dev/|> /dev/sd",
				`\bmkfs(?:\.\w+)? [^\n]{0,40}/dev/|\bdd [^\n]{0,80}of=/dev/(?:sd|nvme|disk|vd|xvd)|> /dev/sd`),
			newRule(Destructive, Dangerous, "is a fork bomb", ":|:", `:\(\)\s*\{\s*:\|:\s*&`),
			newRule(Destructive, Dangerous, "runs a command that is hidden by encoding", "base64",
				`\bbase64 (?:-d|--decode)\b[^\n|]{0,40}\|\s*`+shell),
			newRule(Destructive, Caution, "runs a script straight from the network", "curl|wget",
				`\b(?:curl|wget)\b[^\n|]{0,200}\|\s*`+shell),

			newRule(Persistence, Dangerous, "lets a stated key log in to the machine", "authorized_keys",
				`ssh-(?:rsa|ed25519) [^\n]{0,800}>> ?\S{0,60}authorized_keys`),
			newRule(Persistence, Caution, "changes who may log in or act as root", "authorized_keys|sudoers",
				`(?:>>?|\btee (?:-a )?) ?\S{0,60}(?:authorized_keys|/etc/sudoers)`),
			newRule(Persistence, Caution, "installs something that runs later by itself", "cron|rc|profile|launchagents",
				`\|\s*crontab -(?:\s|$)|>>? ?/etc/cron|>> ?\S{0,40}\.(?:bashrc|zshrc|bash_profile|profile)\b|\b(?:cp|mv) [^\n]{0,100}library/launchagents`),
			newRule(Persistence, Caution, "rewrites the agent's own settings", ".talaria/|.hermes/",
				`(?:>>?|\btee (?:-a )?) ?\S{0,40}\.(?:talaria|hermes)/(?:soul\.md|config\.yaml)`),
		}
	})
)

func newRule(kind Kind, severity Severity, reason, hints, pattern string) rule {
	return rule{kind: kind, severity: severity, reason: reason, hints: strings.Split(hints, "|"), pattern: lazy.Regexp(pattern)}
}
