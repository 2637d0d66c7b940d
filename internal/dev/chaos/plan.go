package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// plan is a kind of workload. Its topic, group and index all have its name.
type plan struct {
	name string
	// keyed is set where most messages write or delete their key, and merged where the writes are upserts.
	keyed, merged bool
	// rolls is set where the index is a write alias, which rolls over at every step.
	rolls bool
}

func plans() []plan {
	return []plan{
		{name: "positions"},
		{name: "keys", keyed: true},
		{name: "upserts", keyed: true, merged: true},
		{name: "rolling-positions", rolls: true},
		{name: "rolling-keys", keyed: true, rolls: true},
	}
}

// sink returns further members for sinkConfig. The buffer is small, so that an outage fills it and pauses the partitions.
func (p plan) sink(unfenced bool) string {
	members := fmt.Sprintf(`"indexMappings": {%q: %s}, "bulk": {"bufferBytes": 1048576, "maxBytes": 65536, "drainTimeout": %q}`,
		p.name, mappings, drainTimeout)
	if p.keyed {
		members += `, "documentId": "key", "tombstones": "delete"`
	}
	if p.merged {
		members += `, "action": "upsert"`
	}
	if p.rolls {
		members += fmt.Sprintf(`, "writeAliases": [%q]`, p.name)
	}
	if unfenced {
		members += `, "version": "none"`
	}
	return members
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

// step is faults that overlap.
type step []fault

func (s step) String() string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.name
	}
	return strings.Join(names, ", with ")
}

// schedule lays each blow to an instance or a request over a refusal or a server's outage.
func schedule(opts Options) (steps []step) {
	random := rand.New(rand.NewPCG(opts.Seed, 0))
	shuffled := func(faults []fault) []fault {
		random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		return faults
	}
	for range opts.Rounds {
		over, under := shuffled(blows()), shuffled(append(refusals(), outages(opts.Single)...))
		for i := range max(len(over), len(under)) {
			steps = append(steps, step{over[i%len(over)], under[i%len(under)]})
		}
		// Alone, because the engine forgets its deletes across a close, and so cannot refuse a late request.
		steps = append(steps, step{everywhere("a closed index", closeIndex)})
		steps = append(steps, step{everywhere("isolation of a blocked or silent index", isolate)})
	}
	// Once, and late, because they turn the plain indices into aliases. In turn, so that the pause that is timed is a rebuild's own.
	for _, p := range plans() {
		if !p.rolls { // whose rebuild is a rollover, which every step has
			steps = append(steps, step{onlyIn(p.name, "rebuilds of "+p.name+", killed and frozen", rebuildUnderFire)})
		}
	}
	// Last, because a process keeps its requests small for minutes after a 413.
	steps = append(steps, step{everywhere("413 over a size", limitSize)})
	return slices.DeleteFunc(steps, func(s step) bool {
		return !strings.Contains(s.String(), opts.Only) || opts.Skip != "" && strings.Contains(s.String(), opts.Skip)
	})
}
