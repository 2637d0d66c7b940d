package broker

import (
	"fmt"
	"regexp"
	"strings"
)

// Cause is the reason that no connection can be had.
type Cause string

// The causes that are told apart.
const (
	Unresolved        Cause = "the name does not resolve"
	Refused           Cause = "connection refused"
	NoAnswer          Cause = "no answer"
	WrongListener     Cause = "the cluster advertises this address, but it cannot be reached from here"
	Untrusted         Cause = "the broker's certificate is not trusted"
	ClientCertificate Cause = "the broker wants a client certificate that it trusts"
	WrongLogin        Cause = "the login was refused"
	WrongMechanism    Cause = "the broker does not offer this SASL mechanism"
	WrongProtocol     Cause = "the broker hangs up, as it does on the wrong protocol"
	NoToken           Cause = "no token for the login"
	Disconnected      Cause = "the connection was lost"
)

// ConnectError says why a broker cannot be reached, and what to do.
type ConnectError struct {
	// Broker is a host and port, or the list of bootstrap servers.
	Broker string
	Cause  Cause
	// Detail is librdkafka's own text, where it adds something.
	Detail string
	Remedy string
}

func (e *ConnectError) Error() string {
	if e.Detail == "" {
		return fmt.Sprintf("%s: %s; %s", e.Broker, e.Cause, e.Remedy)
	}
	return fmt.Sprintf("%s: %s (%s); %s", e.Broker, e.Cause, e.Detail, e.Remedy)
}

// failureLine splits "sasl_ssl://host:9092/bootstrap: text (after 3ms in state CONNECT)". The line of a
// group coordinator's connection starts "GroupCoordinator: host:9092: ".
var failureLine = regexp.MustCompile(`(?s)^(?:\w+Coordinator(?:/\d+)?: )?(?:\w+://)?(\S+?)(?:/(bootstrap|-?\d+))?: (.*?)(?: \(after (\d+)ms in state (\w+)(.*)\))?$`)

const listenerRemedy = "check that the broker is up, and that its advertised.listeners names an address that this machine can reach"

// diagnose reads librdkafka's line about a failed connection. It is nil for the routine end of an idle one.
func (s settings) diagnose(line string) *ConnectError {
	parts := failureLine.FindStringSubmatch(line)
	if parts == nil {
		return &ConnectError{s[brokersProperty], Disconnected, line, "check the broker's log"}
	}
	broker, advertised, text, state := parts[1], parts[2] != "bootstrap", parts[3], parts[5]
	// A listener that wants a login hangs up on the first request, each time.
	keepsHangingUp := state == "UP" && len(parts[4]) < len("1000") && parts[6] != ""
	has := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(strings.ToLower(text), phrase) {
				return true
			}
		}
		return false
	}
	unreachable := func(cause Cause, remedy string) *ConnectError {
		if advertised && !strings.Contains(s[brokersProperty], broker) {
			return &ConnectError{broker, WrongListener, string(cause), listenerRemedy}
		}
		return &ConnectError{broker, cause, "", remedy}
	}
	switch {
	case has("failed to resolve"):
		return unreachable(Unresolved, "check its spelling in bootstrap.servers, and that this machine's DNS knows it")
	case has("connection refused"):
		return unreachable(Refused, "check that the broker is running, and the host and port in bootstrap.servers")
	case state == "CONNECT":
		return unreachable(NoAnswer, "check the address, and that no firewall is in the way")
	case has("certificate verify failed"):
		return &ConnectError{broker, Untrusted, "", "set ssl.ca.location to the certificate of its authority, and connect by a name that the broker's certificate has"}
	case has("alert certificate", "alert bad certificate", "alert unknown ca", "alert unsupported certificate"):
		return &ConnectError{broker, ClientCertificate, "", "set ssl.certificate.location and ssl.key.location"}
	case has("unsupported sasl mechanism"):
		return &ConnectError{broker, WrongMechanism, text, "set sasl.mechanism to one that it lists"}
	case has("sasl authentication error"):
		return &ConnectError{broker, WrongLogin, text, s.loginRemedy()}
	case keepsHangingUp && !advertised && !strings.HasPrefix(s.protocol(), "sasl"):
		return &ConnectError{broker, WrongProtocol, "it seems to want a login",
			fmt.Sprintf(`set security.protocol to "sasl_%s", with sasl.mechanism, sasl.username and sasl.password`, s.protocol())}
	case state == "UP":
		return nil
	case has("timed out"):
		return &ConnectError{broker, NoAnswer, text, "check that this port is a Kafka listener, and security.protocol"}
	case advertised:
		return &ConnectError{broker, Disconnected, text, listenerRemedy}
	default:
		return &ConnectError{broker, WrongProtocol, text, "unless the broker is just starting, change security.protocol from " + s.protocol() +
			" to what the listener on this port has: plaintext, ssl, sasl_plaintext or sasl_ssl"}
	}
}

func (s settings) loginRemedy() string {
	switch s[mechanismProperty] {
	case mskIAM:
		return "check aws.region, and that the IAM policy allows kafka-cluster:Connect"
	case "OAUTHBEARER":
		return "check that the broker accepts the token's issuer, audience and scope"
	default:
		return "check sasl.username, sasl.password and sasl.mechanism"
	}
}

func (s settings) noToken(detail string) *ConnectError {
	remedy := "check sasl.oauthbearer.token.endpoint.url, the client's id and secret, and https.ca.location"
	if s[mechanismProperty] == mskIAM {
		remedy = "check aws.profile and aws.role.arn"
	}
	return &ConnectError{s[brokersProperty], NoToken, detail, remedy}
}
