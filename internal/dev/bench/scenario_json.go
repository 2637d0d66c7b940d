package bench

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/sample"
)

// The plain path, which most scenarios are compared with.
const (
	plainSmall  = "json/200B"
	plainMedium = "json/1KB"
)

// jsonScenarios pass JSON of each size and kind through under the minimal config.
func jsonScenarios(small, medium *input) []Scenario {
	kind := func(name string, event func(uint64, int, int) []byte) Scenario {
		return Scenario{name: name, baseline: plainMedium, input: &input{messages: 500_000, record: jsonRecords(event, 1000)}}
	}
	return slices.Concat(
		besideRsyslog(Scenario{name: plainSmall, input: small}),
		besideRsyslog(Scenario{name: plainMedium, input: medium}),
		besideRsyslog(Scenario{name: "json/10KB", input: &input{messages: 60_000, record: auditEvents(10_000)}}),
		[]Scenario{
			{name: "json/500KB", baseline: "json/10KB", input: &input{messages: 1200, record: auditEvents(500_000)}},
			kind("json/strings-1KB", sample.Failure),
			kind("json/non-ascii-1KB", sample.Review),
			kind("json/pretty-1KB", sample.Pretty),
		},
	)
}

// topicScenarios vary how Kafka holds the records.
func topicScenarios() []Scenario {
	held := func(name string, in input) Scenario {
		in.messages, in.record = 500_000, auditEvents(1000)
		return Scenario{name: name, baseline: plainMedium, input: &in}
	}
	return []Scenario{
		held("lz4/1KB", input{compression: kgo.Lz4Compression()}),
		held("zstd/1KB", input{compression: kgo.ZstdCompression()}),
		held("partitions/1-1KB", input{partitions: 1}),
		held("partitions/200-1KB", input{partitions: 200}),
	}
}

// indexerScenarios run a CustomEsIndexer that reads two fields and adds one.
func indexerScenarios(small, medium *input) []Scenario {
	throughCLI, throughAPI, withSJSON := indexer()
	return []Scenario{
		{name: "indexer/200B", baseline: plainSmall + peerSuffix, input: small, program: throughCLI},
		{name: "indexer/1KB", baseline: plainMedium + peerSuffix, input: medium, program: throughCLI},
		{name: "indexer/api-1KB", baseline: plainMedium + peerSuffix, input: medium, program: throughAPI},
		{name: "indexer/sjson-1KB", baseline: plainMedium + peerSuffix, input: medium, program: withSJSON},
	}
}
