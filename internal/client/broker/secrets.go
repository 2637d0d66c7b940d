package broker

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	secretName = regexp.MustCompile(`password|secret|passphrase|key\.pem$|^sasl\.oauthbearer\.(config|extensions)$`)
	// urlSecrets finds the login and the query of a URL.
	urlSecrets = regexp.MustCompile(`^(?:\w+://)?(?:(.+)@)?[^?]*(?:\?(.+))?$`)
)

// scrubber hides the secrets among the settings in a text from librdkafka.
func (s settings) scrubber() *strings.Replacer {
	var secrets []string
	for name, value := range s {
		switch {
		case secretName.MatchString(name):
			secrets = append(secrets, value)
			secrets = append(secrets, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ,=\n", r) })...)
		case name == brokersProperty, strings.HasSuffix(name, ".url"):
			if parts := urlSecrets.FindStringSubmatch(value); parts != nil {
				secrets = append(secrets, parts[1:]...)
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	// Hiding a very short secret would garble ordinary words, and so give it away.
	const shortest = 6
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortest {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}
