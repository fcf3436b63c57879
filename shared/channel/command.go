package channel

import "regexp"

// A command's name may be a skill's, and so have any script's letters, digits, and dots inside.
var commandStart = regexp.MustCompile(`^\s*/(\pN[\pN_.-]*)?\pL([\pL\pN_.-]*[\pL\pN_-])?([\s\pZ]|$)`)

// IsCommand tells "/new" from a path such as "/etc/hosts", or a number such as "/2".
func IsCommand(text string) bool { return commandStart.MatchString(text) }
