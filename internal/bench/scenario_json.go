package bench

// jsonScenarios pass JSON through under the minimal config.
func jsonScenarios() []Scenario {
	return []Scenario{
		{Name: "json/200B", Messages: 1_000_000, Record: auditEvents(200), Peer: true},
		{Name: "json/1KB", Messages: 500_000, Record: auditEvents(1000), Peer: true},
		{Name: "json/10KB", Messages: 60_000, Record: auditEvents(10_000), Peer: true},
	}
}
