package bench

import (
	"fmt"
	"net/http"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
)

// AuditScenarios measure what logging events cost, and set import beside the Kafka path.
func AuditScenarios() []Scenario {
	const messages = 1_000_000
	withEvents := func(c *client.Config) {
		c.Source = fmt.Sprintf(`"schemaRegistry": %q, "kafkaLoggingEvents": {"sendInformation": true, "topic": "%s-events", "projectId": "bench"}`, c.Engine, c.Group)
	}
	withRegistry := func(c *client.Config) { c.Source = fmt.Sprintf(`"schemaRegistry": %q`, c.Engine) }
	routes := map[string]http.Handler{"/subjects/": registrytest.New()}
	return []Scenario{
		{Name: "events/off", Messages: messages, Record: auditEvents(200), Configure: withRegistry, Routes: routes},
		{Name: "events/on", Messages: messages, Record: auditEvents(200), Configure: withEvents, Routes: routes},
		{Name: importFamily + "200B", Messages: messages, Record: auditEvents(200)},
		{Name: importFamily + "200B-x10", Messages: 10 * messages, Record: auditEvents(200)},
		{Name: importFamily + "1KB", Messages: messages / 2, Record: auditEvents(1000)},
	}
}
