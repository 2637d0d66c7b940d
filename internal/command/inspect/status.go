package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Status is how far the bridge has got. A server that does not answer leaves its half out.
type Status struct {
	Time     time.Time `json:"time"`
	Pipeline string    `json:"pipeline,omitempty"`
	Group    string    `json:"group"`
	// Problems says what could not be found out.
	Problems []string  `json:"problems,omitempty"`
	Kafka    *Progress `json:"kafka,omitempty"`
	Engine   *Holdings `json:"engine,omitempty"`
	// Next says what to do about a server that does not answer, and about a bridge that does not move.
	Next []Advice `json:"next,omitempty"`
}

// Servers names those that a Status asks.
type Servers struct{ Kafka, Engine bool }

// Progress is Kafka's half of a Status.
type Progress struct {
	Instances int `json:"instances"`
	// OwnersUnknown is set if Kafka did not tell the group's members, so that Instances says nothing.
	OwnersUnknown bool        `json:"ownersUnknown,omitempty"`
	Lag           int64       `json:"lag"`
	Partitions    []Partition `json:"partitions"`
	// Inexact has the stored fields that did not keep a value exactly in the last week, the latest first.
	Inexact []Inexact `json:"inexact,omitempty"`
	// Rates is set by a Meter.
	Rates *Rates `json:"rates,omitempty"`
}

// Inexact is a count from the group's commits, and what to do about it.
type Inexact struct {
	commitnote.Inexact
	Reason string `json:"reason"`
}

// Partition is the group's progress in one partition.
type Partition struct {
	offsets.ID
	// Owner is empty while no instance has the partition.
	Owner string `json:"owner,omitempty"`
	// Committed is nil before the first commit.
	Committed *int64            `json:"committed"`
	End       int64             `json:"end"`
	Lag       int64             `json:"lag"`
	Stuck     *commitnote.Stuck `json:"stuck,omitempty"`
	Rates     *Rates            `json:"rates,omitempty"`
}

// Healthy reports whether all was found out, and nothing is stuck.
func (s Status) Healthy() bool {
	return len(s.Problems) == 0 && s.Engine.Partial == "" && !slices.ContainsFunc(s.Kafka.Partitions, func(p Partition) bool { return p.Stuck != nil })
}

// Stopped reports whether no instance is running.
func (p *Progress) Stopped() bool { return p.Instances == 0 && !p.OwnersUnknown }

// status asks both servers at once.
func (b *Bridge) status(ctx context.Context, from Servers) Status {
	var (
		status              = Status{Pipeline: b.Name, Group: b.Group}
		asking              sync.WaitGroup
		kafkaErr, engineErr error
	)
	if from.Engine {
		asking.Go(func() { status.Engine, engineErr = b.holdings(ctx) })
	}
	if from.Kafka {
		status.Kafka, kafkaErr = b.progress(ctx)
	}
	status.Time = time.Now().UTC()
	asking.Wait()
	for i, err := range []error{kafkaErr, engineErr} {
		if err == nil {
			continue
		} else if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
			err = errors.New([]string{"Kafka", "the engine"}[i] + " has not answered in time")
		}
		status.Problems, status.Next = append(status.Problems, err.Error()), AddAdvice(status.Next, b.checkServers())
	}
	if progress := status.Kafka; progress != nil {
		if progress.Stopped() && progress.Lag > 0 {
			status.Next = append(status.Next, b.advise("Messages are waiting, so start the bridge", "run"))
		}
		if i := slices.IndexFunc(progress.Partitions, func(p Partition) bool { return p.Stuck != nil }); i >= 0 {
			p := progress.Partitions[i]
			status.Next = append(status.Next, b.advise("Look at a record that is stuck", "trace", fmt.Sprint(p.ID, "@", p.Stuck.Offset)))
		}
	}
	return status
}

// progress may return both an answer and an error, when only the owners are unknown.
func (b *Bridge) progress(ctx context.Context) (*Progress, error) {
	reader, err := b.Kafka()
	if err != nil {
		return nil, err
	}
	partitions, err := reader.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	members, err := reader.Members(ctx)
	owners := map[offsets.ID]string{}
	for _, member := range members {
		// The end of a member's id tells apart the instances on one host.
		name := member.ClientID + "-" + member.ID[max(len(member.ID)-4, 0):] + "@" + member.Host
		for _, id := range member.Partitions {
			owners[id] = name
		}
	}
	progress := &Progress{Instances: len(members), OwnersUnknown: err != nil, Partitions: []Partition{}}
	var inexact []commitnote.Inexact
	for _, p := range partitions {
		if p.Note != nil {
			inexact = commitnote.AddInexact(inexact, p.Note.Inexact, time.Now())
		}
		partition := Partition{ID: p.ID, Owner: owners[p.ID], End: p.End, Lag: p.Lag(), Stuck: stuckOf(p)}
		if p.Committed >= 0 {
			partition.Committed = &p.Committed
		}
		progress.Partitions, progress.Lag = append(progress.Partitions, partition), progress.Lag+partition.Lag
	}
	for _, entry := range inexact {
		progress.Inexact = append(progress.Inexact, Inexact{entry, flow.Flaw(entry.Flaw).Explanation()})
	}
	return progress, err
}

func stuckOf(p kafkaread.Partition) *commitnote.Stuck {
	if p.Note == nil || p.Note.Stuck.Reason == "" {
		return nil
	}
	stuck := p.Note.Stuck
	stuck.Reason = strings.TrimRight(stuck.Reason, "; ")
	return &stuck
}
