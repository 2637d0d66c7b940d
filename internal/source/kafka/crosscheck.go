package kafka

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// A difference that outlasts several heartbeats is no longer a rebalance on its way.
const crossCheckInterval, crossChecks = 5 * time.Second, 3

// crossCheck ends the session if the client has missed an assignment. Under the consumer protocol the coordinator
// sends each one once, and the client does not ask again if that heartbeat timed out. A partition then stays
// unread. Either the coordinator takes it to be this member's, or waits for this member to give it up, which
// shows only as another's wait; a commit that timed out since the last assignment then points here.
func (s *session) crossCheck() {
	for differed, seen := 0, int64(0); differed < crossChecks; {
		if backoff.Sleep(s.ctx, crossCheckInterval) != nil {
			return
		}
		members, err := kafkaread.Members(s.ctx, s.admin, s.opts.Config.Properties.GroupID())
		s.mu.Lock()
		reading := slices.SortedFunc(maps.Keys(s.partitions), offsets.ID.Compare)
		s.mu.Unlock()
		agrees := len(members) == 0 || slices.ContainsFunc(members, func(m kafkaread.Member) bool {
			return slices.Equal(reading, slices.DeleteFunc(m.Partitions, func(id offsets.ID) bool { return slices.Contains(s.opts.Exclude, id.Topic) }))
		})
		if s.commitTimedOut.Load() && slices.ContainsFunc(members, func(m kafkaread.Member) bool { return m.Waiting }) {
			agrees = false
		}
		steps := s.rebalanceSteps.Load()
		if differed++; err != nil || agrees || steps != seen || steps%2 == 1 {
			differed, seen = 0, steps
		}
	}
	s.end(fmt.Errorf("%w: the client has missed an assignment from the group's coordinator", errRejoin))
}
