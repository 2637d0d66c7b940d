package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/vitals"
)

const (
	// patience is how long work may wait for something that passes by itself.
	patience = 10 * time.Second
	// unreadPatience is longer, since a partition's new leader can take a while to find.
	unreadPatience = 30 * time.Second
	// grace is added to a limit before a restart is asked for.
	grace = time.Minute
)

// wedged lists what only a restart can help. A server that is away is not among it.
func (s snapshot) wedged() []string {
	if s.run == nil {
		return nil
	}
	var findings []string
	if busy := s.stats.Transforming; s.age(busy.Since) > s.run.limits.Transform+grace {
		findings = append(findings, fmt.Sprintf("the transform of %s has not returned for %s; restart the bridge, and have the indexer heed its context",
			busy.Position, s.ago(busy.Since)))
	}
	if s.age(s.consumer.Polled) > s.run.limits.Poll+grace {
		findings = append(findings, fmt.Sprintf("Kafka has not been polled for %s; restart the bridge", s.ago(s.consumer.Polled)))
	}
	return findings
}

// obstacles lists what keeps work from moving.
func (s snapshot) obstacles() []string {
	switch {
	case s.run == nil || s.run.ctx.Err() != nil:
		return []string{"not running: the bridge is starting, reloading or stopping"}
	case !s.stats.Opened || s.run.limits.Poll > 0 && s.consumer.Polled.IsZero():
		return []string{cmp.Or(s.warning, "starting")}
	}
	findings := slices.Concat(s.wedged(), s.stalls())
	if trouble := s.consumer.Trouble; trouble != nil {
		findings = append(findings, explain("cannot read", trouble.Reason, trouble.Remedy))
	}
	if since := s.consumer.Committing; s.age(since) >= patience {
		trouble := cmp.Or(s.consumer.CommitTrouble, &vitals.Trouble{Reason: "Kafka does not answer", Remedy: "check the group's coordinator, and whether the group is rebalancing"})
		findings = append(findings, explain("offsets have not been committed for "+s.ago(since).String(), trouble.Reason, trouble.Remedy))
	}
	if len(findings) > 0 {
		return findings
	}
	return s.standstill()
}

// stalls lists the records that are being tried again, each the first of its partition.
func (s snapshot) stalls() []string {
	var findings []string
	for _, stall := range s.stats.Stalls {
		if stall.Blocked || s.age(stall.Since) >= patience {
			findings = append(findings, explain(s.describe(stall), stall.Reason, cmp.Or(stall.Remedy, "the bridge keeps trying")))
		}
	}
	slices.Sort(findings)
	return findings
}

func (s snapshot) describe(stall flow.Stall) string {
	where := stall.Position.String()
	if stall.Index != "" {
		where += " for index " + stall.Index
	}
	return where + " has waited " + s.ago(stall.Since).String()
}

// standstill finds work that waits although nothing has failed.
func (s snapshot) standstill() []string {
	if busy := s.stats.Transforming; s.age(busy.Since) >= patience {
		return []string{explain(s.describe(flow.Stall{Position: busy.Position, Since: busy.Since}),
			"its transform has not returned", "check the indexer, and the schema registry")}
	}
	if oldest := s.stats.Oldest; s.oldestAge() >= patience && s.now.Sub(s.stats.Moved) >= patience {
		return []string{explain(s.describe(flow.Stall{Position: oldest.Position, Since: oldest.Since}),
			"a write has had no answer", "check the engine's load, and the network to it")}
	}
	var findings []string
	for _, p := range s.consumer.Partitions {
		if p.Lag() > 0 && s.age(p.Since) >= unreadPatience && s.stats.BufferedBytes == 0 && s.now.Sub(s.stats.Moved) >= unreadPatience {
			findings = append(findings, explain(fmt.Sprintf("%s/%d@%d has waited %s", p.Topic, p.Number, max(p.Settled, p.Start), s.ago(p.Since)),
				"Kafka does not deliver it", "check the partition's leader, and that this login may read the topic"))
		}
	}
	return findings
}

func explain(what, reason, remedy string) string {
	return what + ": " + strings.TrimSuffix(reason, ";") + "; " + remedy
}

func (s snapshot) oldestAge() time.Duration { return s.age(s.stats.Oldest.Since) }

// age is 0 for the zero time.
func (s snapshot) age(since time.Time) time.Duration {
	if since.IsZero() {
		return 0
	}
	return s.now.Sub(since)
}

func (s snapshot) ago(since time.Time) time.Duration { return s.age(since).Round(time.Second) }
