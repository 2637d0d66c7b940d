package app

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// validate returns the master list, or every mistake. A part that an option replaces needs no connection settings.
func (c *Config) validate(opts Options, readsTopics bool) ([]transform.Index, error) {
	var problems conf.Problems
	source, sink, hasIndexer := &c.file.Source, &c.file.Sink, opts.Indexer != nil
	problems.Merge("sourceConfig", c.validateKafka(readsTopics))
	problems.Merge("sourceConfig", c.validateOwnTopics())
	problems.Merge("sourceConfig", source.decodeConfig.Validate(source.SchemaRegistry != nil))
	if source.SchemaRegistry != nil {
		problems.Merge("sourceConfig.schemaRegistry", source.SchemaRegistry.Validate())
	}
	for _, name := range slices.Sorted(maps.Keys(c.file.Transform.Extra)) {
		problems.Merge("transformConfig."+name, c.file.Transform.Extra[name].Validate(sink.routeConfig, hasIndexer))
	}
	if late := c.file.Transform.Filters.Unhidden(c.sharedFilters()); late != "" {
		problems.Add("transformConfig."+late, "may bring out a field that the filters at the top hide, and runs after them; hide that field again later in this pipeline's filters")
	}
	if opts.Sink == nil {
		problems.Merge("sinkConfig", sink.elasticConfig.Validate())
	}
	problems.Merge("sinkConfig", sink.routeConfig.Validate(hasIndexer))
	problems.Merge("", sink.ValidateTargets(c.file.Transform.Extra, &c.file.Transform.Filters, sink.DataStreams, hasIndexer))
	problems.Merge("", c.validateIndexKeys())
	problems.Merge("sinkConfig.bulk", sink.Bulk.validate())

	var indices []transform.Index
	if _, err := indexname.Parse(sink.DefaultIndex); err == nil {
		indices, err = elastic.MasterList(sink.DefaultIndex, c.mentions(opts.Indexer)...)
		problems.Merge("", err)
	}
	problems.Merge("sinkConfig.deadLetter", c.validateDeadLetter(indices))
	all := slices.Clone(c.unread)
	all.Merge("", c.locate(problems.Err()))
	return indices, all.Err()
}

// validateKafka asks for a group and topics only of a bridge that reads them, and for brokers only of one that uses Kafka.
func (c *Config) validateKafka(reads bool) error {
	source, ownKeys := &c.file.Source, conf.Keys(reflect.TypeFor[sourceConfig]())
	if reads {
		return source.kafkaConfig.Validate(ownKeys)
	}
	var problems conf.Problems
	problems.Merge("", source.Properties.Validate(ownKeys))
	if source.Properties.Brokers() == "" && source.StatusTopic == "" && c.file.Sink.DeadLetter.Topic == "" {
		problems = slices.DeleteFunc(problems, func(p conf.Problem) bool { return p.Path == "bootstrap.servers" })
	}
	return problems.Err()
}

func (c *Config) validateOwnTopics() error {
	var problems conf.Problems
	const eventsPath, taken = "kafkaLoggingEvents.topic", "is a topic that the bridge writes something else to; name another one"
	logging, status, letters := c.file.Source.LoggingEvents, string(c.file.Source.StatusTopic), c.file.Sink.DeadLetter.Topic
	switch {
	case !logging.SendInformation:
	case logging.Topic == "":
		problems.Add(eventsPath, `is missing; name the topic for the events, such as "kebridge-events"`)
	case logging.Topic == status || logging.Topic == letters:
		problems.Add(eventsPath, taken)
	default:
		problems.Merge(eventsPath, broker.CheckTopicName(logging.Topic))
	}
	if status != "" && status == letters {
		problems.Add("statusTopic", taken)
	}
	return problems.Err()
}

// definitionKey matches the keys that are inside settings or mappings.
var definitionKey = regexp.MustCompile(`^(properties|mappings|_doc|_source|_meta|runtime|dynamic|dynamic_templates|index|settings|analysis|number_of_\w+|refresh_interval)$`)

// validateIndexKeys catches what would silently be read as the name of an index.
func (c *Config) validateIndexKeys() error {
	var problems conf.Problems
	sink, extra := &c.file.Sink, c.file.Transform.Extra
	for _, section := range []struct {
		key         string
		definitions map[string]conf.Object
	}{{"indexSettings", sink.IndexSettings}, {"indexMappings", sink.IndexMappings}} {
		for _, name := range slices.Sorted(maps.Keys(section.definitions)) {
			if _, declared := extra[name]; definitionKey.MatchString(name) && name != sink.DefaultIndex && !declared {
				problems.Add("sinkConfig."+section.key, "%q is read as the name of an index; put the definition under the index's name, as in {%q: {%[1]q: ...}}", name, sink.DefaultIndex)
			}
		}
	}
	return problems.Err()
}

func (c *Config) validateDeadLetter(indices []transform.Index) error {
	var problems conf.Problems
	letters := c.file.Sink.DeadLetter
	switch index := strings.ToLower(letters.Index); {
	case letters.Topic != "" && index != "":
		problems.Add("", "has both an index and a topic; keep one")
	case letters.Topic != "" && slices.Contains(c.file.Source.Topics, letters.Topic):
		problems.Add("topic", "is in sourceConfig.topics too, so a dead letter would be read again without end; name another topic")
	case letters.Topic != "":
		problems.Merge("topic", broker.CheckTopicName(letters.Topic))
	case indexname.IsTemplate(index):
		problems.Add("index", "cannot be a template; give a fixed name")
	case slices.ContainsFunc(indices, func(entry transform.Index) bool { return entry.Name == index }):
		problems.Add("index", "is an index for documents too; name another one")
	case index != "":
		problems.Merge("index", indexname.Check(index))
	}
	if letters.StuckAfter > 0 && time.Duration(letters.StuckAfter) < time.Second {
		problems.Add("stuckAfter", `is %s, which would give up at the first refusal; write a second or more with its unit, such as "15m"`, time.Duration(letters.StuckAfter))
	}
	if c.file.Sink.OnReject == onRejectHalt && (letters.StuckAfter > 0 || len(letters.Skip) > 0) {
		problems.Add("", `stuckAfter and skip make dead letters, which onReject "halt" does not write; set onReject to "deadLetter"`)
	}
	return problems.Err()
}

// maxLinger keeps a message that lingers from looking like one that is stuck.
const maxLinger = 5 * time.Second

func (b bulkConfig) validate() error {
	var problems conf.Problems
	for _, limit := range []struct {
		name               string
		value, least, most int
	}{
		{"maxBytes", b.MaxBytes, 1, 1 << 30},
		{"concurrency", b.Concurrency, 1, 256},
		{"bufferBytes", b.BufferBytes, 1 << 10, 1 << 40},
		{"maxMessageBytes", b.MaxMessageBytes, 1, 1 << 30},
		{"rateLimit", b.RateLimit, 0, 1 << 30},
		{"maxDocumentValues", b.MaxDocumentValues, 1, 1 << 30},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			problems.Add(limit.name, "must be from %d to %d, not %d", limit.least, limit.most, limit.value)
		}
	}
	if linger := time.Duration(b.Linger); linger > maxLinger {
		problems.Add("linger", "must be at most %s, not %s; a plain number means milliseconds", maxLinger, linger)
	}
	return problems.Err()
}

func (c *Config) oneTopic() bool {
	topics := c.file.Source.Topics
	return len(topics) <= 1 && !slices.ContainsFunc(topics, broker.IsPattern)
}

// sharedFilters counts the filters that were written at the top.
func (c *Config) sharedFilters() (count int) {
	for count < c.file.Transform.Filters.Len() && !strings.HasPrefix(c.text.Written(fmt.Sprintf("transformConfig.filters[%d]", count)), c.path) {
		count++
	}
	return count
}
