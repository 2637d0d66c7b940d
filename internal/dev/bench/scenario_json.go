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
		return Scenario{name: name, baseline: plainMedium, input: &input{messages: 300_000, record: jsonRecords(event, 1000)}, once: true}
	}
	return slices.Concat(
		besideRsyslog(Scenario{name: plainSmall, input: small}),
		besideRsyslog(Scenario{name: "json/600B", input: &input{messages: 500_000, record: auditEvents(600)}}),
		besideRsyslog(Scenario{name: plainMedium, input: medium}),
		besideRsyslog(Scenario{name: "json/10KB", input: &input{messages: 60_000, record: auditEvents(10_000)}}),
		[]Scenario{
			{name: "json/500KB", baseline: "json/10KB", input: &input{messages: 600, record: auditEvents(500_000)}, once: true},
			kind("json/non-ascii-1KB", sample.Review),
			kind("json/pretty-1KB", sample.Pretty),
		},
	)
}

// topicScenarios vary how Kafka holds the records.
func topicScenarios() []Scenario {
	held := func(name string, in input) Scenario {
		in.messages, in.record = 300_000, auditEvents(1000)
		return Scenario{name: name, baseline: plainMedium, input: &in, once: true}
	}
	return []Scenario{
		held("lz4/1KB", input{compression: kgo.Lz4Compression()}),
		held("zstd/1KB", input{compression: kgo.ZstdCompression()}),
		{name: "zstd/stack-traces-5KB", input: repeatedFailures(80_000, 5000, 20), once: true},
		{name: "zstd/repetitive-10KB", baseline: "json/10KB", input: repeatedFailures(100_000, 10_000, 1), once: true},
		held("partitions/200-1KB", input{partitions: 200}),
	}
}

// repeatedFailures are error logs with a few stack traces among them, which shrink to almost nothing.
func repeatedFailures(messages, size, traces int) *input {
	failure := func(seed uint64, seq, size int) []byte { return sample.Failure(seed, typicalSeq+seq%traces, size) }
	return &input{messages: messages, record: jsonRecords(failure, size), partitions: 8, librdkafka: "zstd"}
}

// indexerScenarios run a CustomEsIndexer that reads two fields and adds one.
func indexerScenarios(small, medium *input) []Scenario {
	with := withIndexer()
	throughCLI, throughAPI, withSJSON := with("run"), with("api"), with("run", "EDIT_WITH=sjson")
	return []Scenario{
		{name: "indexer/200B", baseline: plainSmall + peerSuffix, input: small, program: throughCLI},
		{name: "indexer/1KB", baseline: plainMedium + peerSuffix, input: medium, program: throughCLI},
		{name: "indexer/api-1KB", baseline: plainMedium + peerSuffix, input: medium, program: throughAPI, once: true},
		{name: "indexer/sjson-1KB", baseline: plainMedium + peerSuffix, input: medium, program: withSJSON, once: true},
	}
}
