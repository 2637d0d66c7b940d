package broker

import "strings"

// IsPattern reports whether an entry of a subscription is a regular expression, and not a topic's name.
func IsPattern(entry string) bool { return strings.HasPrefix(entry, "^") }
