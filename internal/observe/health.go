package observe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// patience is how long work may wait for something that passes by itself.
	patience = 10 * time.Second
	// unreadPatience is longer, since a partition's new leader can take a while to find.
	unreadPatience = 30 * time.Second
	// grace is added to a limit before a restart is asked for.
	grace = time.Minute
)

// Wedged lists what only a restart can help. A server that is away is not among it.
func (s Snapshot) Wedged() []string {
	var findings []string
	if busy := s.Transforming; s.Age(busy.Since) > s.limits.Transform+grace {
		findings = append(findings, fmt.Sprintf("the transform of %s has not returned for %s; restart the bridge, and have the indexer heed its context",
			busy.Position, s.ago(busy.Since)))
	}
	if s.Age(s.Consumer.Polled) > s.limits.Poll+grace {
		findings = append(findings, fmt.Sprintf("Kafka has not been polled for %s; restart the bridge", s.ago(s.Consumer.Polled)))
	}
	return findings
}

// Obstacles lists what keeps work from moving.
func (s Snapshot) Obstacles() []string {
	switch {
	case s.Halted != "":
		return []string{explain("halted", s.Halted, "remove the cause, and reload")}
	case !s.Running:
		return []string{"not running: the bridge is starting, reloading or stopping"}
	case !s.Opened || s.limits.Poll > 0 && s.Consumer.Polled.IsZero():
		return []string{cmp.Or(s.awaited, "starting")}
	}
	stuck, _ := s.HeldBack()
	findings := append(s.Wedged(), stuck...)
	if trouble := s.Consumer.Trouble; trouble != nil {
		findings = append(findings, explain("cannot read", trouble.Reason, trouble.Remedy))
	}
	if since := s.Consumer.Committing; s.Age(since) >= patience {
		trouble := cmp.Or(s.Consumer.CommitTrouble, &Trouble{Reason: "Kafka does not answer", Remedy: "check the group's coordinator, and whether the group is rebalancing"})
		findings = append(findings, explain("offsets have not been committed for "+s.ago(since).String(), trouble.Reason, trouble.Remedy))
	}
	if len(findings) > 0 {
		return findings
	}
	return s.standstill()
}

// HeldBack lists the partitions that wait, each with its cause. The stuck ones need an operator, or have waited
// for long. The slowed ones are paused so that others can move, and are no obstacle, since they still move too.
func (s Snapshot) HeldBack() (stuck, slowed []string) {
	for _, stall := range s.Stalls {
		finding := explain(s.describe(stall), stall.Reason, cmp.Or(stall.Remedy, "the bridge keeps trying"))
		if stall.Blocked || s.Age(stall.Since) >= patience {
			stuck = append(stuck, finding)
		} else if stall.Paused {
			slowed = append(slowed, finding)
		}
	}
	slices.Sort(stuck)
	slices.Sort(slowed)
	return stuck, slowed
}

func (s Snapshot) describe(stall Stall) string {
	return stall.place() + " has waited " + s.ago(stall.Since).String()
}

// standstill finds work that waits although nothing has failed.
func (s Snapshot) standstill() []string {
	if busy := s.Transforming; s.Age(busy.Since) >= patience {
		return []string{explain(s.describe(Stall{Position: busy.Position, Since: busy.Since}),
			"its transform has not returned", "check the indexer, and the schema registry")}
	}
	if oldest := s.Oldest; s.Age(oldest.Since) >= patience && s.now.Sub(s.Moved) >= patience {
		return []string{explain(s.describe(Stall{Position: oldest.Position, Since: oldest.Since}),
			"a write has had no answer", "check the engine's load, and the network to it")}
	}
	var findings []string
	for _, p := range s.Consumer.Partitions {
		if p.Lag() > 0 && s.Age(p.Since) >= unreadPatience && s.BufferedBytes == 0 && s.now.Sub(s.Moved) >= unreadPatience {
			findings = append(findings, explain(fmt.Sprintf("%s/%d@%d has waited %s", p.Topic, p.Number, max(p.Settled, p.Start), s.ago(p.Since)),
				"Kafka does not deliver it", "check the partition's leader, and that this login may read the topic"))
		}
	}
	return findings
}

func explain(what, reason, remedy string) string {
	return what + ": " + strings.TrimSuffix(reason, ";") + "; " + remedy
}

// Age is the time since a moment, and 0 for the zero time.
func (s Snapshot) Age(since time.Time) time.Duration {
	if since.IsZero() {
		return 0
	}
	return s.now.Sub(since)
}

func (s Snapshot) ago(since time.Time) time.Duration { return s.Age(since).Round(time.Second) }
