package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// plan is a workload and what it goes through.
type plan struct {
	name                 string
	messages, keyedShare int
	faults               []fault
	// source and sink are further members for those parts of the config.
	source, sink string
	redelivers   bool
}

// groupProtocol returns a protocol's name, and the members of sourceConfig that choose it.
func groupProtocol(seed uint64) (name, members string) {
	classic := fmt.Sprintf(`"heartbeat.interval.ms": 300, "session.timeout.ms": %d`, sessionTimeout.Milliseconds())
	switch seed % 3 {
	case 0:
		return "consumer", `"group.protocol": "consumer"`
	case 1:
		return "eager", classic
	default:
		return "cooperative", classic + `, "partition.assignment.strategy": "cooperative-sticky"`
	}
}

func plans(opts Options, protocol string) []plan {
	random := rand.New(rand.NewPCG(opts.Seed, 0))
	schedule := func(rounds int, faults []fault) (all []fault) {
		for range rounds {
			random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
			all = append(all, faults...)
		}
		// Last, because a process keeps its requests small for minutes after a 413.
		return append(all, fault{"413 over a size", limitSize})
	}
	// The buffer is small, so that an outage fills it and pauses the partitions.
	const keyed = `"documentId": "key", "tombstones": "delete", "indexMappings": {%[1]q: ` + mappings + `}, ` +
		`"bulk": {"bufferBytes": 2097152, "maxBytes": 262144, "drainTimeout": %[2]q}`
	unversioned := plan{
		name: "unversioned", messages: opts.Messages / 5, keyedShare: 80, faults: schedule(1, answeredFaults()),
		source: `"heartbeat.interval.ms": 300`,
	}
	// No timeout may give up a request here: without a version, nothing stops it from landing late.
	unversioned.sink = fmt.Sprintf(keyed, unversioned.name, "45s")
	versioned := plan{
		name: "versioned", messages: opts.Messages - unversioned.messages, keyedShare: 25, redelivers: true,
		faults: schedule(opts.Rounds, slices.Concat(answeredFaults(), abandoningFaults())), source: protocol,
	}
	versioned.sink = fmt.Sprintf(keyed+`, "version": "offset", "requestTimeout": %[3]d`, versioned.name, "1s", requestTimeout.Milliseconds())
	return []plan{unversioned, versioned}
}
