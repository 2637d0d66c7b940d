// Package broker makes every Kafka client, so that each one logs in, logs and closes in the same way.
package broker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// Properties are librdkafka's properties as the user wrote them, with JSON values.
type Properties map[string]json.RawMessage

// settings are properties under their one true name, with values as librdkafka reads them.
type settings map[string]string

// The true names of properties that are better known by an alias.
const (
	brokersProperty   = "metadata.broker.list"
	mechanismProperty = "sasl.mechanisms"
)

// trueName resolves letter case, aliases and the "topic." prefix.
func trueName(key string) (name string, known bool) {
	name = strings.ToLower(strings.TrimSpace(key))
	for _, candidate := range []string{name, strings.TrimPrefix(name, "topic.")} {
		if entry, ok := catalog()[candidate]; ok {
			return entry.name, true
		}
	}
	return name, slices.Contains(awsProperties(), name)
}

// Slot is the same for the names of one property, for the halves of a login, and for those of a client certificate.
func Slot(key string) string {
	switch name, _ := trueName(key); {
	case loginProperty.MatchString(name):
		return "sasl.username"
	case certificateProperty.MatchString(name):
		return "ssl.key"
	default:
		return name
	}
}

var (
	loginProperty       = regexp.MustCompile(`^sasl\.(username|password|oauthbearer\.(client\.|assertion\.|config)|kerberos\.(principal|keytab))|^aws\.(profile|role)`)
	certificateProperty = regexp.MustCompile(`^ssl\.(key|certificate|keystore)\.`)
)

// withoutEffect is true for Node.js callbacks, and for the commit settings, which the bridge owns.
func withoutEffect(name string) bool {
	return strings.HasSuffix(name, "_cb") || slices.Contains([]string{
		"enable.auto.commit", "auto.commit.enable", "auto.commit.interval.ms", "enable.auto.offset.store",
		"offset.store.method", "offset.store.path", "offset.store.sync.interval.ms",
	}, name)
}

// entry is one property that the user has set.
type entry struct {
	key, name, value string
	known            bool
	err              error
}

// entries lists the properties that have an effect, in the order of their keys.
func (p Properties) entries() []entry {
	var all []entry
	for _, key := range slices.Sorted(maps.Keys(p)) {
		e, value := entry{key: key}, gjson.ParseBytes(p[key])
		if e.name, e.known = trueName(key); value.Type == gjson.Null || withoutEffect(e.name) {
			continue
		}
		e.value, e.err = valueText(e.name, value)
		all = append(all, e)
	}
	return all
}

func valueText(name string, value gjson.Result) (string, error) {
	var parts []string
	for _, element := range value.Array() {
		if element.Type == gjson.JSON {
			return "", fmt.Errorf("must be text, a number, true or false, not %s", conf.Describe(element))
		}
		if element.Type == gjson.String {
			parts = append(parts, element.Str)
		} else {
			parts = append(parts, element.Raw)
		}
	}
	text := strings.Join(parts, ",")
	if strings.ContainsRune(text, 0) {
		return "", errors.New("has a NUL character; remove it")
	}
	switch entry := catalog()[name]; {
	case name == mechanismProperty:
		return strings.ToUpper(strings.TrimSpace(text)), nil
	case entry.kind == "integer":
		return integerText(name, strings.TrimSpace(text))
	case entry.kind == "boolean", entry.kind == "enum value", name == brokersProperty:
		return strings.TrimSpace(text), nil
	default:
		return text, nil
	}
}

// integerText guards against librdkafka's reading, in which 1e6 is 1, "30s" is 30 and 010 is 8.
func integerText(name, text string) (string, error) {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case name == "request.required.acks" && strings.EqualFold(text, "all"):
		return "-1", nil
	case err != nil || number != math.Trunc(number) || math.Abs(number) > math.MaxInt32:
		return "", fmt.Errorf("must be a whole number with no unit, in the range %s", catalog()[name].choices)
	default:
		return strconv.Itoa(int(number)), nil
	}
}

func (p Properties) settings() settings {
	values := make(settings)
	for _, e := range p.entries() {
		if e.known && e.err == nil {
			values[e.name] = e.value
		}
	}
	return values
}

// Ignored names the properties that are set and have no effect.
func (p Properties) Ignored() []string {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if name, _ := trueName(key); withoutEffect(name) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Get returns a property's value, whichever of its names the user and the caller chose.
func (p Properties) Get(name string) (string, bool) {
	name, _ = trueName(name)
	value, ok := p.settings()[name]
	return value, ok
}

// GroupID is "" when group.id is not set.
func (p Properties) GroupID() string { return p.settings()["group.id"] }

// Isolation has a request for offsets end where a consumer would: by default, before an open transaction.
func (p Properties) Isolation() kafka.AdminOptionIsolationLevel {
	if strings.EqualFold(p.settings()["isolation.level"], "read_uncommitted") {
		return kafka.SetAdminIsolationLevel(kafka.IsolationLevelReadUncommitted)
	}
	return kafka.SetAdminIsolationLevel(kafka.IsolationLevelReadCommitted)
}

// Brokers returns the bootstrap servers, with commas between them.
func (p Properties) Brokers() string {
	values := p.settings()
	return values.scrubber().Replace(values[brokersProperty])
}

// Files lists the certificate and key files. A client reads them once, so it must be made anew when they change.
func (p Properties) Files() []string {
	var paths []string
	for _, e := range p.entries() {
		if e.known && isFile(e.name, e.value) {
			paths = append(paths, e.value)
		}
	}
	return paths
}

func isFile(name, value string) bool {
	return (strings.HasSuffix(name, ".location") || strings.HasSuffix(name, ".file")) && cmp.Or(value, "probe") != "probe"
}

// String gives the keys only, as values may be secrets.
func (p Properties) String() string { return fmt.Sprint(slices.Sorted(maps.Keys(p))) }

// GoString hides the values from the %#v verb.
func (p Properties) GoString() string { return p.String() }

// LogValue hides the values from slog.
func (p Properties) LogValue() slog.Value { return slog.StringValue(p.String()) }
