package config

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"talaria/shared/base/guard"
	"talaria/shared/store"
)

const channelPrefixes = `TELEGRAM|SLACK|DISCORD|WHATSAPP|EMAIL|SMS|TWILIO|MATRIX|MATTERMOST|SIGNAL|BLUEBUBBLES|FEISHU|DINGTALK|WECOM|HASS|HOMEASSISTANT|RELAY|GATEWAY`

var (
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	secretName   = regexp.MustCompile(`(?i)^` + SandboxPrefix + `|(^|[_.])(API_?KEYS?|KEY|TOKEN|SECRET|PASSWORD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION)(_\d+)?$`)
	inboundName  = regexp.MustCompile(`^TALARIA_OWNER$|_(WEBHOOK_SECRET|SIGNING_SECRET|VERIFY_TOKEN|PUBLIC_KEY|ALLOWED_USERS|ALLOWED_CHATS|` +
		`ALLOW_ALL_USERS|ALLOW_BOTS|REQUIRE_MENTION|BOT_USERNAME|BOT_ID|(ALLOWED|IGNORED|FREE_RESPONSE)_CHANNELS|OBSERVE_UNMENTIONED_GROUP_MESSAGES)$|` +
		`^(TWILIO_AUTH_TOKEN|SMS_WEBHOOK_URL|FEISHU_(VERIFICATION_TOKEN|ENCRYPT_KEY)|DINGTALK_CLIENT_SECRET|WECOM_CALLBACK_(CORP_ID|TOKEN|ENCODING_AES_KEY))$|` +
		`^WHATSAPP_CLOUD_APP_SECRET$`)
	admissionName = regexp.MustCompile(`^TALARIA_OWNER$|_ALLOW(ED)?_|^` + SandboxPrefix)
	channelName   = regexp.MustCompile(`^(` + channelPrefixes + `)_|^TALARIA_OWNER$`)
	serviceName   = regexp.MustCompile(`^(TALARIA_SANDBOX_SECRET|TERMINAL_SSH|DAYTONA_API)_|^TALARIA_(MODEL|TIMEZONE)$|^HF_TOKEN$|^(OPENROUTER|OPENAI|ANTHROPIC|GEMINI|GOOGLE|NOUS|GROQ|DEEPSEEK|XAI|MISTRAL|` +
		`DASHSCOPE|ALIBABA|ZAI|GLM|KIMI|MOONSHOT|MINIMAX|HF|FIREWORKS|AZURE|AZURE_OPENAI|AZURE_FOUNDRY|OLLAMA|BEDROCK)_(API_KEYS?(_\d+)?|BASE_URL|ENDPOINT|REGION)$|` +
		`^(BRAVE_SEARCH|TAVILY|EXA|FIRECRAWL|SEARXNG|DUCKDUCKGO|ELEVENLABS|FAL|BROWSER_CDP|VOICE_TOOLS_OPENAI|STT_OPENAI)_((API_)?KEY|(BASE_|API_)?URL)$`)
	// These let their holder into the AWS account, so they never leave the machine.
	awsCredentialName = regexp.MustCompile(`^AWS_(ACCESS_KEY|SECRET_|SESSION_TOKEN|SECURITY_TOKEN|PROFILE|CONTAINER_|WEB_IDENTITY|ROLE_|SHARED_|CONFIG_FILE|ENDPOINT_URL)`)
	maskedValue       = regexp.MustCompile(`^\S{0,12}(\.\.\.|…|\*{3,}|•{3,})\S{0,8}$`)
)

// ShelfOf says where a variable is kept: Inbound if it verifies or authorises requests.
func ShelfOf(name string) store.Shelf {
	if inboundName.MatchString(name) {
		return store.Inbound
	}
	return store.Private
}

// unreadAccessRules names Hermes's rules on who may speak that have no effect here, since their author would count on them.
func (e Env) unreadAccessRules() (warnings []string) {
	instead := map[string]string{
		"_ALLOWED_ROLES": "_ALLOWED_USERS for people, or %[2]s_GROUP_ALLOWED_CHATS for everyone in a channel",
		"_ALLOWED_ROOMS": "_ALLOWED_CHANNELS", "_ALLOWED_GROUPS": "_ALLOWED_CHANNELS",
	}
	for name, value := range e {
		if at := strings.Index(name, "_ALLOWED_"); at > 0 && value != "" && instead[name[at:]] != "" && channelName.MatchString(name) {
			warnings = append(warnings, fmt.Sprintf("%s is ignored; set %s"+instead[name[at:]], name, name[:at]))
		}
	}
	slices.Sort(warnings)
	return warnings
}

// IsVariable tells the name of a variable, such as OPENAI_API_KEY, from a key of config.yaml.
func IsVariable(name string) bool { return variableName.MatchString(name) }

// IsSecret reports whether the value of a variable or a dotted key must not be shown.
func IsSecret(name string) bool { return secretName.MatchString(strings.ReplaceAll(name, "-", "_")) }

// Mask shows enough of a secret to tell it from another.
func Mask(secret string) string {
	runes := []rune(secret)
	if len(runes) < 20 {
		return "***"
	}
	return string(runes[:4]) + "..." + string(runes[len(runes)-4:])
}

// CheckVariable refuses what cannot be stored, and the masked form of a secret.
func CheckVariable(name, value string) error {
	if maskedValue.MatchString(value) && IsSecret(name) || strings.Contains(value, guard.Redacted) {
		return fmt.Errorf("%s is unchanged: that is the masked form of a secret, so give the whole value", name)
	}
	return store.ValidateSecret(name, value)
}

// List splits a variable at commas and spaces. It may also be written like ["a", "b"].
func (e Env) List(name string) []string {
	return strings.FieldsFunc(e[name], func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;[]"'`, r) })
}

// Bool reads true, yes, on or 1 and their opposites. Anything else gives fallback.
func (e Env) Bool(name string, fallback bool) bool {
	if value, ok := parseBool(e[name]); ok {
		return value
	}
	return fallback
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

// Secrets lists the values that must never be shown, for guard.NewRedactor.
func (c *Config) Secrets() []string {
	var secrets []string
	for name, value := range c.Env {
		if IsSecret(name) && value != "" {
			secrets = append(append(secrets, value), c.Env.List(name)...)
		}
	}
	secrets = appendSecrets(secrets, "", reflect.ValueOf(c.Settings))
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// appendSecrets adds the secrets in a setting. Every log line asks for them, so it does not go through YAML.
func appendSecrets(secrets []string, name string, value reflect.Value) []string {
	switch kind := value.Kind(); {
	case value.IsZero():
	case kind == reflect.Pointer, kind == reflect.Interface:
		return appendSecrets(secrets, name, value.Elem())
	case kind == reflect.Struct:
		for field, inner := range value.Fields() {
			if field.IsExported() {
				key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
				secrets = appendSecrets(secrets, cmp.Or(key, field.Name), inner)
			}
		}
	case kind == reflect.Map:
		for key, inner := range value.Seq2() {
			secrets = appendSecrets(secrets, fmt.Sprint(key), inner)
		}
	case kind == reflect.Slice:
		for _, inner := range value.Seq2() {
			secrets = appendSecrets(secrets, name, inner)
		}
	case IsSecret(name):
		return append(secrets, fmt.Sprint(value))
	}
	return secrets
}
