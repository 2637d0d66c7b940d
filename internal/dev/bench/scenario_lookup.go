package bench

// lookupScenarios have an indexer whose every call takes 100 ms, on three partitions.
// Keys recur, and on the real engine each must end with its last write.
func lookupScenarios() []Scenario {
	in := keyedEvents(150_000, 30_000)
	in.partitions = 3
	s := Scenario{name: "lookup/100ms", input: in, configure: sink(byKey), program: withIndexer()("run", "LOOKUP=100ms"), once: true}
	checked := s
	checked.name, checked.engine, checked.measure = "lookup/100ms-engine", true, drainAndCheck(false)
	return []Scenario{s, checked}
}
