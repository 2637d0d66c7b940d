package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

const (
	// pollWait is how long a poll waits, and so how soon a stop is noticed. A record ends the wait at once.
	pollWait = 250 * time.Millisecond
	// busyPolls is how many records are read between two looks at the clock and the context.
	busyPolls = 256
	// surveyInterval is how often partitions are checked for progress that brought no record.
	surveyInterval = 500 * time.Millisecond
)

// session is one consumer's time in the group. All but its committer and its watchers run on
// the polling goroutine.
type session struct {
	*Source
	consumer     *broker.Consumer
	admin        *ck.AdminClient
	intake       *flow.Intake
	ctx          context.Context
	end          context.CancelCauseFunc
	commits      chan chan error
	renewals     chan struct{}
	pollInterval time.Duration
	newcomers    *newcomers
	// committing keeps commits from overtaking each other. It guards terse, which is set once a note was too long for the brokers.
	committing sync.Mutex
	terse      bool
	// leaving is set once all is committed, and the callback has only to let go.
	leaving atomic.Bool
	// rebalanceSteps counts the starts and ends of the callback, so it is odd while that runs.
	rebalanceSteps atomic.Int64
	commitTimedOut atomic.Bool
	// denied is a refusal since the last rebalance.
	denied atomic.Pointer[observe.Trouble]

	// mu guards changes to partitions and their notes, and reads from other goroutines.
	mu         sync.Mutex
	partitions map[offsets.ID]*partition

	latest *partition
	// paused counts the partitions that are. pausedAt and resumedAt are when all were last looked at for that.
	paused              int
	pausedAt, resumedAt time.Time
	seekDue             bool
	surveyed            time.Time
}

func (s *Source) runSession(ctx context.Context, intake *flow.Intake, admin *ck.AdminClient) error {
	config := s.opts.Config
	props, newcomers := s.fitFetches(ctx, admin)
	config.Properties = props
	brokerWait := config.brokerWait(s.opts.Linger, len(s.atStart.Brokers))
	intake.HasWaited(brokerWait)
	consumer, err := broker.NewConsumer(config.Properties, config.groupDefaults(brokerWait), config.groupOverrides(s.opts.Exclude), s.observer.Logger)
	if err != nil {
		return err
	}
	ss := &session{
		Source: s, consumer: consumer, admin: admin, intake: intake, newcomers: newcomers,
		pollInterval: time.Duration(config.Properties.Number("max.poll.interval.ms", 300_000)) * time.Millisecond,
		commits:      make(chan chan error), renewals: make(chan struct{}, 1), partitions: make(map[offsets.ID]*partition),
	}
	ss.ctx, ss.end = context.WithCancelCause(ctx)
	defer ss.end(nil)

	var watcher sync.WaitGroup
	watcher.Go(ss.watchTopics)
	watcher.Go(ss.watchNewcomers)
	if config.Properties.UsesConsumerProtocol() {
		watcher.Go(ss.crossCheck)
	}
	if s.observer.Monitored {
		watcher.Go(ss.watchLag)
	}
	committerDone := make(chan struct{})
	go func() {
		defer close(committerDone)
		ss.commitLoop()
	}()

	if err := ss.findStartsAtEnd(); err != nil {
		ss.end(err)
	} else if err := consumer.SubscribeTopics(config.subscription(), ss.rebalance); err != nil {
		ss.end(fmt.Errorf("sourceConfig.topics: cannot subscribe: %w", err))
	}
	ss.poll()

	committed := ss.release(ss.assigned(), true)
	ss.leaving.Store(true)
	close(ss.commits)
	watcher.Wait()
	s.observer.UpdateConsumer(func(state *observe.Consumer) { *state = observe.Consumer{ConsumerCounts: state.ConsumerCounts} })
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		<-committerDone // closing under a commit in flight would free what it uses
		if err := consumer.Close(); err != nil {
			s.observer.Warn("left the group without a reply", "error", err.Error())
		}
	}()
	if committed {
		<-closed
	}
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(ss.ctx)
}

func (s *session) poll() {
	for s.ctx.Err() == nil {
		if s.seekDue {
			s.seek()
		}
		s.throttle()
		idle := !s.read()
		if now := time.Now(); now.Sub(s.surveyed) >= surveyInterval && s.ctx.Err() == nil {
			s.surveyed = now
			s.observer.UpdateConsumer(func(state *observe.Consumer) { state.Polled, state.Paused = now, s.paused > 0 })
			s.survey(idle)
		}
	}
}

// read takes what the client has, up to a limit. It returns false if it waited in vain.
func (s *session) read() bool {
	event := s.consumer.Poll(0)
	if event == nil {
		s.intake.Flush()
		wait := pollWait
		if s.paused > 0 || s.seekDue {
			wait = throttleInterval
		}
		if event = s.consumer.Poll(int(wait.Milliseconds())); event == nil {
			return false
		}
	}
	for count := 1; ; count++ {
		message, isRecord := event.(*ck.Message)
		if !isRecord || message.TopicPartition.Error != nil {
			s.handle(event)
			return true
		}
		s.add(message)
		if count == busyPolls || s.intake.Full() {
			return true
		}
		if event = s.consumer.Poll(0); event == nil {
			s.intake.Flush()
			return true
		}
	}
}

func (s *session) add(message *ck.Message) {
	at, p := &message.TopicPartition, s.latest
	if p == nil || p.Partition != at.Partition || p.Topic != *at.Topic {
		if p = s.partitions[idOf(*at)]; p == nil {
			return // an excluded topic
		}
		s.latest = p
	}
	offset, epoch := int64(at.Offset), epochOf(at.LeaderEpoch)
	if (p.astray || offset != p.next || epoch != p.epoch()) && !s.moveTo(p, offset, epoch) {
		return
	}
	if !p.begun {
		s.begin(p, offset)
	}
	p.next, p.flowing = offset+1, true
	s.intake.Add(p.stream, kafkaread.RecordOf(message))
}

func (s *session) handle(event ck.Event) {
	failure, isError := event.(ck.Error)
	if message, isRecord := event.(*ck.Message); isRecord {
		isError = errors.As(message.TopicPartition.Error, &failure)
	}
	if !isError {
		return
	}
	switch code := failure.Code(); {
	case failure.IsFatal():
		s.end(fmt.Errorf("the Kafka client cannot go on: %w; fix the cause, and start the bridge again", failure))
	case code == ck.ErrBadMsg || code == ck.ErrBadCompression || code == ck.ErrNotImplemented:
		// The client skips a batch that it cannot read, and a later commit would pass over it.
		s.end(fmt.Errorf("cannot read a batch of records: %w; to give them up, move the group's offset past them", failure))
	case code == ck.ErrUnknownTopicOrPart || code == ck.ErrUnknownTopic:
		s.observer.Folded.Warn("waiting for a topic", failure.Error(), "reason", failure.Error(), "remedy", "create it, or correct sourceConfig.topics")
	case code == ck.ErrTopicAuthorizationFailed || code == ck.ErrGroupAuthorizationFailed:
		denied := observe.Trouble{Reason: failure.Error(), Remedy: readRemedy}
		s.denied.Store(&denied)
		s.observer.Folded.Warn("waiting for permission", code.String(), "reason", denied.Reason, "remedy", denied.Remedy)
	default:
		s.observer.Folded.Warn("Kafka reports an error", code.String(), "reason", failure.Error())
	}
}
