// Package inspect answers questions about a bridge by reading its indices and its topics: where a
// message went, what matches a search, and how far the bridge has got. The commands and the page share it.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
)

// Bridge is one pipeline, seen from outside. It is safe for concurrent use.
type Bridge struct {
	// Name is empty for the one pipeline of a config that lists none.
	Name   string
	Engine *engine.Client
	// Kafka and Router are called only for the questions that need them.
	Kafka  func() (*kafkaread.Reader, error)
	Router func() (flow.Transformer, error)
	// Recovery returns a new one each time, with which nothing can be sent.
	Recovery func() (*recovery.Bridge, error)
	// Reads reports whether the bridge subscribes to a topic.
	Reads func(topic string) bool

	Group string
	// Indices holds names and patterns.
	Indices []string
	// Narrow, if not nil, returns Indices with each of the bridge's topics filled in.
	Narrow func(context.Context) ([]string, error)
	// One of DeadLetterIndex and DeadLetterTopic is set.
	DeadLetterIndex, DeadLetterTopic string
	// Letters is needed with a DeadLetterTopic.
	Letters *LetterCache
	// Flags go into each command that an answer advises.
	Flags []string

	Provenance, Traced bool
	// ValuesHidden is set when filters hide values, so that nothing of a record is shown as Kafka has it.
	ValuesHidden bool
	// KeyWithheld is set when the key would be a trace id but for ValuesHidden.
	KeyWithheld bool

	// joined is nil unless this Bridge searches several pipelines.
	joined []*Bridge
}

// UsageError is a question that cannot be answered as it was put.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Caveats are what a reader of an answer should know.
type Caveats struct {
	Notes []string `json:"notes,omitempty"`
	// Partial says why some documents were not searched.
	Partial string `json:"partial,omitempty"`
	// Next says what to do about them.
	Next []Advice `json:"next,omitempty"`
}

func (c *Caveats) note(format string, args ...any) {
	c.Notes = union(c.Notes, []string{fmt.Sprintf(format, args...)})
}

// lack adds a reason for which the answer is partial.
func (c *Caveats) lack(reason string) {
	if !strings.Contains(c.Partial, reason) {
		c.Partial = strings.TrimPrefix(c.Partial+"; "+reason, "; ")
	}
}

// CheckServers is the next step when a server does not answer.
func (all Pipelines) CheckServers() Advice { return (&Bridge{Flags: all[0].Flags}).checkServers() }

func (b *Bridge) checkServers() Advice {
	return b.advise("Check the servers and the login", "validate", "--connect")
}

// absorb keeps a partial answer's reason, and returns any other error.
func (c *Caveats) absorb(err error) error {
	if partial, ok := errors.AsType[*query.PartialError](err); ok {
		c.lack(partial.Reason)
		return nil
	}
	return err
}

// keep absorbs what a Search returned.
func (c *Caveats) keep(page query.Page, err error) (query.Page, error) {
	if page.Partial != nil {
		c.lack(page.Partial.Reason)
	}
	return page, err
}

// everywhere lists the indices and the dead letters.
func (b *Bridge) everywhere() []string { return append(slices.Clone(b.Indices), b.letterIndices()...) }

func (b *Bridge) letterIndices() (names []string) {
	for _, member := range b.members() {
		names = append(names, member.DeadLetterIndex)
	}
	return union(names)
}

func (b *Bridge) groups() (names []string) {
	for _, member := range b.members() {
		names = append(names, member.Group)
	}
	return names
}

// ours narrows a query to leave out other groups' dead letters, which a shared index or a wide pattern holds.
func (b *Bridge) ours(clauses ...query.Clause) query.Clause {
	others := query.All(query.Exists(ownfield.LetterGroup), query.Not(query.Terms(ownfield.LetterGroup, b.groups())))
	return query.All(append(slices.Clip(clauses), query.Not(others))...)
}

// Joined puts a statement, such as a reason, and what follows from it on one line. The latter may be empty.
func Joined(statement, sequel string) string { return strings.TrimSuffix(statement+"; "+sequel, "; ") }
