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

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func checkBrokers(list string) error {
	addresses := splitList(list)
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

// offline leaves out what makes a new client reach a broker, a token endpoint or a Kerberos server.
func (s settings) offline() settings {
	quiet := s.native("C")
	maps.DeleteFunc(quiet, func(name, _ string) bool {
		return name == brokersProperty || name == "debug" || strings.HasPrefix(name, "sasl.oauthbearer.")
	})
	quiet["sasl.kerberos.min.time.before.relogin"] = "0"
	// The bridge fits a session timeout that is not set to the poll interval, where librdkafka's own would be too long.
	if quiet["session.timeout.ms"] == "" && !quiet.usesConsumerProtocol() {
		quiet["session.timeout.ms"] = "1"
	}
	return quiet
}
