package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"talaria/shared/base/guard"
	"talaria/shared/store"
)

// unreadAccessRules names Hermes's rules on who may speak that have no effect here, since their author would count on them.
func (c Catalog) unreadAccessRules(e Env) (warnings []string) {
	instead := map[string]string{
		"_ALLOWED_ROLES": "_ALLOWED_USERS for people, or %[2]s_GROUP_ALLOWED_CHATS for everyone in a channel",
		"_ALLOWED_ROOMS": "_ALLOWED_CHANNELS", "_ALLOWED_GROUPS": "_ALLOWED_CHANNELS",
	}
	for name, value := range e {
		if at := strings.Index(name, "_ALLOWED_"); at > 0 && value != "" && instead[name[at:]] != "" && c.is(name, portable) {
			warnings = append(warnings, fmt.Sprintf("%s is ignored; set %s"+instead[name[at:]], name, name[:at]))
		}
	}
	slices.Sort(warnings)
	return warnings
}

// IsVariable tells the name of a variable, such as OPENAI_API_KEY, from a key of config.yaml.
func IsVariable(name string) bool {
	return name != "" && !unicode.IsDigit(rune(name[0])) && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"+digits) == ""
}

const digits = "0123456789"

// IsSecret reports whether a name says that its value must not be shown. It is all that
// there is to go by for the keys of config.yaml, and for the variables that users make up.
func IsSecret(name string) bool {
	name = strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
	stem := name
	if pooled, ok := strings.CutSuffix(strings.TrimRight(name, digits), "_"); ok && pooled+"_" != name {
		stem = pooled
	}
	endings := []string{"KEY", "APIKEY", "APIKEYS", "API_KEYS", "TOKEN", "SECRET", "PASSWORD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "AUTHORIZATION"}
	return strings.HasPrefix(name, SandboxPrefix) || slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix("_"+stem, "_"+ending) })
}

// isAWSCredential names what lets its holder into the AWS account, and so never leaves the machine.
func isAWSCredential(name string) bool {
	starts := []string{"ACCESS_KEY", "SECRET_", "SESSION_TOKEN", "SECURITY_TOKEN", "PROFILE", "CONTAINER_", "WEB_IDENTITY", "ROLE_", "SHARED_", "CONFIG_FILE", "ENDPOINT_URL"}
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, "AWS_"+start) })
}

// isMasked knows a secret as pages show it: a few characters on each side of dots or stars.
func isMasked(value string) bool {
	return !strings.ContainsFunc(value, unicode.IsSpace) && slices.ContainsFunc([]string{"...", "…", "***", "•••"}, func(mask string) bool {
		head, tail, found := strings.Cut(value, mask)
		return found && len([]rune(head)) <= 12 && len([]rune(strings.TrimLeft(tail, mask))) <= 8
	})
}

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
	if isMasked(value) && IsSecret(name) || strings.Contains(value, guard.Redacted) {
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
		if value != "" && c.Declared.IsSecret(name) {
			secrets = append(append(secrets, value), c.Env.List(name)...)
		}
	}
	secrets = appendSecrets(secrets, "", reflect.ValueOf(c.Settings))
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// appendSecrets adds the secrets in a setting.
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
