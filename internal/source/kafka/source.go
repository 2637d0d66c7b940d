// Package kafka reads records as a member of a consumer group, and commits an offset only when the
// pipeline has settled every record before it.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/events"
)

// Options are the parts of a Source.
type Options struct {
	Config Config
	// Exclude lists the bridge's own topics, which no pattern subscribes to.
	Exclude []string
	// Indexer names the CustomEsIndexer in the group's commits.
	Indexer string
	// DrainTimeout bounds the wait for records in hand when their partition is revoked.
	DrainTimeout time.Duration
	// Linger is how long a record may wait for others, in the broker and in the pipeline together.
	Linger time.Duration
	// Admins, which is optional, shares an admin client with other Sources.
	Admins *broker.Admins
	// Events are off in the zero value.
	Events   events.Options
	Observer *observe.Observer
}

// Source is the pipeline's Source for a consumer group.
type Source struct {
	opts     Options
	observer *observe.Observer
	// topicIDs holds the id under which each topic was first read, across sessions.
	topicIDs map[string]string
	// atStart is the cluster as it was first seen.
	atStart *ck.Metadata
	// startsAtEnd holds the partitions that start at their end while they have no commit.
	startsAtEnd map[offsets.ID]bool
	// compressed is set once a topic was seen to have compressed batches.
	compressed bool
	// reporter is nil without logging events.
	reporter *reporter
}

// NewSource connects to nothing yet. The config must have been validated.
func NewSource(opts Options) *Source {
	opts.Exclude = slices.DeleteFunc(slices.Concat(opts.Exclude, internalTopics()), func(topic string) bool {
		return slices.Contains(opts.Config.Topics, topic)
	})
	return &Source{opts: opts, observer: opts.Observer, topicIDs: make(map[string]string)}
}

// errRejoin ends a session for a reason that a new one gets past.
var errRejoin = errors.New("joining the group again")

// Run waits for Kafka, and reads until ctx is done. It then drains, commits and leaves the group.
func (s *Source) Run(ctx context.Context, intake *flow.Intake) error {
	admin, giveBack, err := cmp.Or(s.opts.Admins, broker.NewAdmins(s.observer.Logger)).Borrow(s.opts.Config.Properties)
	if err != nil {
		return err
	}
	defer giveBack()
	if s.atStart, err = admin.Await(ctx, s.observer); err != nil {
		return err
	}
	if s.opts.Events.Config.SendInformation {
		if s.reporter, err = openReporter(ctx, s.opts.Events); err != nil {
			return err
		}
		defer s.reporter.close()
	}
	for sessions := 1; ; sessions++ {
		err := s.runSession(ctx, intake, admin.Admin)
		if failure := s.reporter.failure(); failure != nil {
			return failure
		}
		if !errors.Is(err, errRejoin) {
			return err
		}
		s.observer.Warn(err.Error())
		if err := backoff.Wait(ctx, sessions); err != nil {
			return err
		}
		if _, err := admin.Await(ctx, s.observer); err != nil {
			return err
		}
	}
}

// requestTimeout bounds a call to the cluster.
const requestTimeout = 10 * time.Second
