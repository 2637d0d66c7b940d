package broker

import (
	"errors"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// checkLogin finds logins that are incomplete, or that would silently not be used.
func (s settings) checkLogin() conf.Problems {
	var problems conf.Problems
	need := func(why string, names ...string) {
		for _, name := range names {
			if s[name] == "" {
				problems.Add(name, "is missing; %s needs it", why)
			}
		}
	}
	mechanism, protocol := s[mechanismProperty], s.protocol()
	if !strings.Contains(protocol, "ssl") && s["security.protocol"] == "" &&
		s["ssl.ca.location"]+s["ssl.ca.pem"]+s["ssl.certificate.location"]+s["ssl.certificate.pem"]+s["ssl.keystore.location"] != "" {
		problems.Add("security.protocol", `is missing, so the certificates would not be used; set it to "ssl" or "sasl_ssl"`)
	}
	if !strings.HasPrefix(protocol, "sasl") {
		if s["security.protocol"] == "" && (s["sasl.username"] != "" || mechanism == mskIAM) {
			problems.Merge("security.protocol", errors.New(`is missing, so the login would not be used; set it to "sasl_ssl", or "sasl_plaintext" for a broker without TLS`))
		}
		return problems
	}
	const choices = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or " + mskIAM
	switch mechanism {
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		need(mechanism, "sasl.username", "sasl.password")
	case "OAUTHBEARER":
		switch {
		case s.usesOIDC() && s["sasl.oauthbearer.metadata.authentication.type"] == "":
			need("OIDC", "sasl.oauthbearer.token.endpoint.url")
			if !strings.Contains(s["sasl.oauthbearer.grant.type"], "jwt-bearer") {
				need("OIDC", "sasl.oauthbearer.client.id")
				if s["sasl.oauthbearer.assertion.file"]+s["sasl.oauthbearer.assertion.private.key.file"]+s["sasl.oauthbearer.assertion.private.key.pem"] == "" {
					need("OIDC", "sasl.oauthbearer.client.secret")
				}
			}
		case !s.usesOIDC() && s["enable.sasl.oauthbearer.unsecure.jwt"] != "true":
			problems.Add("sasl.oauthbearer.method", `is missing, so no token can be had; set it to "oidc", or set sasl.mechanism to %q for Amazon MSK`, mskIAM)
		}
	case mskIAM:
		if s.awsRegion() == "" {
			problems.Add("aws.region", `is missing, and the brokers' names do not show it; set it, such as "eu-west-1"`)
		}
	case "", "GSSAPI":
		switch {
		case checkValue("builtin.features", "sasl_gssapi") == nil:
		case mechanism == "":
			problems.Add("sasl.mechanism", "is missing; set it to %s", choices)
		default:
			problems.Add("sasl.mechanism", "Kerberos is not in this build; install librdkafka with GSSAPI and build with: go build -tags dynamic ./cmd/kebridge")
		}
	default:
		problems.Add("sasl.mechanism", "unknown mechanism; use %s", choices)
	}
	return problems
}

func (s settings) protocol() string {
	if protocol := s["security.protocol"]; protocol != "" {
		return strings.ToLower(protocol)
	}
	return "plaintext"
}

func (s settings) usesOIDC() bool { return strings.EqualFold(s["sasl.oauthbearer.method"], "oidc") }
