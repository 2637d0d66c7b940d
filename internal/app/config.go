package app

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/events"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/expression"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/filter"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/route"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Config is the settings of one pipeline.
type Config struct {
	// name, and the path where the pipeline was written, are empty in a file that lists none.
	name, path string
	text       conf.Overlay
	file       sections
	// letterTopics has the dead-letter topics of all pipelines in a list.
	letterTopics []string
	// unread lists the settings that could not be read.
	unread conf.Problems
	// included lists each ${file:path} of the whole file.
	included []conf.Include
}

type sections struct {
	// Schema is for editors.
	Schema    string          `json:"$schema"`
	Source    sourceConfig    `json:"sourceConfig"`
	Transform transformConfig `json:"transformConfig"`
	Sink      sinkConfig      `json:"sinkConfig"`
	Pipelines pipelineList    `json:"pipelines"`
}

// Aliases give the embedded sections distinct names.
type (
	kafkaConfig   = kafka.Config
	decodeConfig  = decode.Config
	elasticConfig = elastic.Config
	routeConfig   = route.Config
)

type sourceConfig struct {
	kafkaConfig
	decodeConfig
	SchemaRegistry *registry.Config `json:"schemaRegistry"`
	LoggingEvents  events.Config    `json:"kafkaLoggingEvents"`
	StatusTopic    statusTopic      `json:"statusTopic"`
}

// statusTopic is written as a name, or as true for the usual one. It is empty for none.
type statusTopic string

func (t *statusTopic) UnmarshalJSON(data []byte) error {
	switch value := gjson.ParseBytes(data); {
	case strings.EqualFold(value.String(), "true"):
		*t = filestatus.DefaultTopic
	case strings.EqualFold(value.String(), "false"), value.String() == "":
		*t = ""
	case value.Type == gjson.String:
		*t = statusTopic(value.Str)
		return broker.CheckTopicName(value.Str)
	default:
		return fmt.Errorf("must be true, false or the name of a topic, not %s", conf.Describe(value))
	}
	return nil
}

type transformConfig struct {
	Filters filter.Chain                `json:"filters"`
	Extra   map[string]route.ExtraIndex `json:",rest"`
}

type sinkConfig struct {
	elasticConfig
	routeConfig
	OnReject   string           `json:"onReject" enum:"rescue,deadLetter,halt"`
	DeadLetter deadLetterConfig `json:"deadLetter"`
	Bulk       bulkConfig       `json:"bulk"`
}

type deadLetterConfig struct {
	Index      string        `json:"index"`
	Topic      string        `json:"topic"`
	StuckAfter conf.Duration `json:"stuckAfter"`
	Skip       []offsetRange `json:"skip"`
}

type bulkConfig struct {
	MaxBytes          int           `json:"maxBytes"`
	Concurrency       int           `json:"concurrency"`
	BufferBytes       int           `json:"bufferBytes"`
	MaxMessageBytes   int           `json:"maxMessageBytes"`
	MaxDocumentValues int           `json:"maxDocumentValues"`
	RateLimit         int           `json:"rateLimit"`
	Linger            conf.Duration `json:"linger"`
	DrainTimeout      conf.Duration `json:"drainTimeout"`
}

const (
	onRejectRescue = "rescue"
	onRejectHalt   = "halt"
)

func defaults() sections {
	return sections{Sink: sinkConfig{
		OnReject: onRejectRescue,
		Bulk: bulkConfig{
			MaxBytes: 768 << 10, Concurrency: 8, BufferBytes: 8 << 20, MaxMessageBytes: 16 << 20, MaxDocumentValues: 500_000,
			Linger: conf.Duration(200 * time.Millisecond),
			// With the last commit, a stop then fits in the ten seconds that Docker allows, unless a request hangs.
			DrainTimeout: conf.Duration(7 * time.Second),
		},
	}}
}

// offsetRange is written as a position is logged, orders/3@1842, or as orders/3@1842-1900.
type offsetRange offsets.Range

func (r *offsetRange) UnmarshalJSON(data []byte) error {
	text, _ := strconv.Unquote(string(data))
	parsed, err := offsets.ParseRange(text)
	if parsed.To == math.MaxInt64 {
		return fmt.Errorf("%q has no end, and would set aside every record from now on; name the last offset too", text)
	}
	*r = offsetRange(parsed)
	return err
}

func (c *Config) group() string { return c.file.Source.Properties.GroupID() }

func (c *Config) writes() route.Writes { return c.file.Sink.Writes(c.file.Transform.Extra) }

// deadLetterIndex is "" when dead letters go to a topic.
func (c *Config) deadLetterIndex() string {
	if c.file.Sink.DeadLetter.Topic != "" {
		return ""
	}
	return cmp.Or(strings.ToLower(c.file.Sink.DeadLetter.Index), elastic.DeadLetterIndex(cmp.Or(c.group(), "default")))
}

// ingestPipelines lists each setting that names an ingest pipeline.
func (c *Config) ingestPipelines() []*expression.Template {
	templates := []*expression.Template{c.file.Sink.Pipeline}
	for _, extra := range c.file.Transform.Extra {
		templates = append(templates, extra.Pipeline)
	}
	return slices.DeleteFunc(templates, func(t *expression.Template) bool { return t == nil })
}

// mentions lists each place where the config or the indexer names an index.
func (c *Config) mentions(indexer transform.CustomEsIndexer) []transform.Index {
	var mentions []transform.Index
	extra, sink := c.file.Transform.Extra, &c.file.Sink
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		mentions = append(mentions, transform.Index{Name: name, Settings: []byte(extra[name].IndexSettings), Mappings: []byte(extra[name].IndexMappings)})
	}
	for _, name := range slices.Sorted(maps.Keys(sink.IndexSettings)) {
		mentions = append(mentions, transform.Index{Name: name, Settings: []byte(sink.IndexSettings[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(sink.IndexMappings)) {
		mentions = append(mentions, transform.Index{Name: name, Mappings: []byte(sink.IndexMappings[name])})
	}
	for _, name := range slices.Concat(sink.DataStreams, sink.WriteAliases) {
		mentions = append(mentions, transform.Index{Name: name})
	}
	if declarer, ok := indexer.(transform.IndexDeclarer); ok {
		mentions = append(mentions, declarer.Indices()...)
	}
	return mentions
}
