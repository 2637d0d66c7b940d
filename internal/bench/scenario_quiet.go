package bench

// quietScenarios show what batching costs when there is nothing to batch.
func quietScenarios() []Scenario {
	return []Scenario{
		{Name: "quiet/1KB", Messages: 500, Record: auditEvents(1000), Peer: true, Quiet: true},
	}
}
