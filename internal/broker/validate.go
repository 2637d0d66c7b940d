package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// Validate finds every mistake that shows without a connection. ownKeys are the other keys of the
// section, which are offered in place of an unknown one. The error is a conf.Problems.
func (p Properties) Validate(ownKeys []string) error {
	var problems conf.Problems
	values, keys := p.settings(), make(map[string]string)
	for _, e := range p.entries() {
		earlier, repeated := keys[e.name]
		switch {
		case !e.known || foreignAdvice(e.name) != "":
			problems.Add(e.key, "%s", unknownAdvice(e.name, ownKeys))
		case e.err != nil:
			problems.Merge(e.key, e.err)
		case repeated && string(p[earlier]) != string(p[e.key]):
			problems.Add(e.key, "is the same setting as %s, with another value; keep one", earlier)
		default:
			problems.Merge(e.key, e.check())
		}
		keys[e.name] = e.key
	}
	if _, set := keys[brokersProperty]; !set {
		problems.Add("bootstrap.servers", `is missing; list the brokers, such as "localhost:9092"`)
	}
	for _, problem := range values.checkLogin() {
		if name, _ := trueName(problem.Path); keys[name] != "" {
			problem.Path = keys[name]
		}
		problems.Merge("", conf.Problems{problem})
	}
	if len(problems) == 0 {
		if err := checkTogether(values.offline()); err != nil {
			problems.Add("", "%v; correct the properties that this names", err)
		}
	}
	scrubber := values.scrubber()
	for i := range problems {
		problems[i].Message = scrubber.Replace(problems[i].Message)
	}
	return problems.Err()
}

func (e entry) check() error {
	switch {
	case slices.Contains(awsProperties(), e.name):
		return nil
	case e.name == brokersProperty:
		return checkBrokers(e.value)
	case isFile(e.name, e.value):
		if strings.Contains(e.value, "-----BEGIN") {
			return fmt.Errorf("must be a path; PEM text goes in %s.pem", strings.TrimSuffix(e.name, ".location"))
		}
		file, err := os.Open(e.value)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			return fmt.Errorf("cannot read the file: %w; check the path and its permissions", failure.Err)
		}
		_ = file.Close()
	}
	err := checkValue(e.name, e.value)
	if choices := catalog()[e.name].choices; err != nil && choices != "" {
		return fmt.Errorf("%w; it takes %s", err, choices)
	}
	return err
}

var brokerAddress = regexp.MustCompile(`^(?i:(?:plaintext|ssl|sasl_plaintext|sasl_ssl)://)?(?:[\w.-]+|\[[\w:.%]+\])(?::(\d+))?$`)

func splitBrokers(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func checkBrokers(list string) error {
	addresses := splitBrokers(list)
	valid := len(addresses) > 0
	for _, address := range addresses {
		match := brokerAddress.FindStringSubmatch(address)
		if valid = valid && match != nil; valid && match[1] != "" {
			_, err := strconv.ParseUint(match[1], 10, 16)
			valid = err == nil
		}
	}
	if !valid {
		return errors.New(`must list brokers as "host:port,host:port", with no http://, login or path`)
	}
	return nil
}

func unknownAdvice(name string, ownKeys []string) string {
	if advice := foreignAdvice(name); advice != "" {
		return advice
	}
	known := slices.Concat(ownKeys, awsProperties(), slices.Sorted(maps.Keys(catalog())))
	return "unknown setting; " + conf.Suggest(name, known)
}

// foreignAdvice translates the settings of other clients.
func foreignAdvice(name string) string {
	const java, kafkaJS = "is a setting of the Java client; ", "is a setting of KafkaJS; "
	switch name {
	case "sasl.jaas.config":
		return java + `set sasl.username and sasl.password in its place, or "sasl.mechanism": "AWS_MSK_IAM" for IAM`
	case "ssl.truststore.location", "ssl.truststore.password", "ssl.truststore.type", "ssl.truststore.certificates":
		return java + "export the authority as PEM (keytool -exportcert -rfc) and set ssl.ca.location"
	case "ssl.keystore.type", "ssl.keystore.key", "ssl.keystore.certificate.chain":
		return java + "set ssl.keystore.location to a PKCS #12 file, or ssl.certificate.location and ssl.key.location to PEM files"
	case "key.deserializer", "value.deserializer":
		return java + "remove it, and set valueFormat if messages are not JSON"
	case "schema.registry.url", "basic.auth.user.info", "basic.auth.credentials.source":
		return java + "put the registry's address and login under schemaRegistry"
	case "fetch.max.wait.ms":
		return java + "use fetch.wait.max.ms"
	case "max.poll.records", "key.serializer", "value.serializer", "ssl.protocol", "ssl.enabled.protocols", "default.api.timeout.ms",
		"sasl.client.callback.handler.class", "sasl.login.callback.handler.class":
		return java + "remove it"
	case "brokers":
		return kafkaJS + "use bootstrap.servers"
	case "ssl", "sasl":
		return kafkaJS + "use security.protocol, with sasl.mechanism, sasl.username and sasl.password"
	case "default.topic.config", "default_topic_conf":
		return "is not needed; move its properties up, next to the others"
	default:
		return ""
	}
}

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

// offline leaves out what makes a new client reach a broker, a token endpoint or a Kerberos server.
func (s settings) offline() settings {
	quiet := s.native("C")
	maps.DeleteFunc(quiet, func(name, _ string) bool {
		return name == brokersProperty || name == "debug" || strings.HasPrefix(name, "sasl.oauthbearer.")
	})
	quiet["sasl.kerberos.min.time.before.relogin"] = "0"
	// The bridge fits a session timeout that is not set to the poll interval, where librdkafka's own would be too long.
	if quiet["session.timeout.ms"] == "" && !strings.EqualFold(quiet["group.protocol"], "consumer") {
		quiet["session.timeout.ms"] = "1"
	}
	return quiet
}
