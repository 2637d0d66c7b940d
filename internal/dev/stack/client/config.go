package client

import "fmt"

// Config describes a bridge from one topic to one index.
type Config struct {
	Broker, Topic, Group string
	Engine, Index        string
	// Source, Transform and Sink hold further JSON members for each part, such as `"provenance": true`.
	Source, Transform, Sink string
	// Pipelines, unless it is empty, holds the entries of that list.
	Pipelines string
}

// JSON returns the text of config.json.
func (c Config) JSON() string {
	more := func(members string) string {
		if members == "" {
			return ""
		}
		return ", " + members
	}
	if c.Pipelines != "" {
		c.Pipelines = `"pipelines": [` + c.Pipelines + "]"
	}
	return fmt.Sprintf(`{
  "sourceConfig": {"bootstrap.servers": %q, "group.id": %q, "topics": [%q]%s},
  "transformConfig": {%s},
  "sinkConfig": {"node": %q, "defaultIndex": %q%s}%s
}
`, c.Broker, c.Group, c.Topic, more(c.Source), c.Transform, c.Engine, c.Index, more(c.Sink), more(c.Pipelines))
}
