package inspect

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/commitnote"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/query"
)

// Status is how far the bridge has got. A server that does not answer leaves its half out.
type Status struct {
	Time  time.Time `json:"time"`
	Group string    `json:"group"`
	// Problems says what could not be found out.
	Problems []string  `json:"problems,omitempty"`
	Kafka    *Progress `json:"kafka,omitempty"`
	Engine   *Holdings `json:"engine,omitempty"`
}

// Progress is Kafka's half of a Status.
type Progress struct {
	Instances  int         `json:"instances"`
	Lag        int64       `json:"lag"`
	Partitions []Partition `json:"partitions"`
	// Rates is set by a Meter.
	Rates *Rates `json:"rates,omitempty"`
}

// Partition is the group's progress in one partition.
type Partition struct {
	kafkaread.ID
	// Owner is empty while no instance has the partition.
	Owner string `json:"owner,omitempty"`
	// Committed is nil before the first commit.
	Committed *int64            `json:"committed"`
	End       int64             `json:"end"`
	Lag       int64             `json:"lag"`
	Stuck     *commitnote.Stuck `json:"stuck,omitempty"`
	Rates     *Rates            `json:"rates,omitempty"`
}

// Holdings is the engine's half of a Status.
type Holdings struct {
	Indices     []Index `json:"indices"`
	Rescued     Tally   `json:"rescued"`
	DeadLetters Tally   `json:"deadLetters"`
	// DeadLetterTopic is set when dead letters go there, and are not counted.
	DeadLetterTopic string `json:"deadLetterTopic,omitempty"`
	Caveats
}

// Index is an index, an alias or a data stream.
type Index struct {
	Name      string `json:"name"`
	Documents int64  `json:"documents"`
	// Missing is set for a name that is closed or does not exist.
	Missing bool `json:"missing,omitempty"`
}

// Tally counts documents by reason.
type Tally struct {
	Total int64 `json:"total"`
	// Reasons has the most frequent ones.
	Reasons []Reason `json:"reasons"`
}

// Reason is one line of a Tally.
type Reason struct {
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
	// Latest is the newest record with that reason.
	Latest *Position `json:"latest,omitempty"`
	Remedy string    `json:"remedy,omitempty"`
}

const (
	maxReasons = 50
	maxIndices = 1000
)

// Healthy reports whether all was found out, and nothing is stuck.
func (s Status) Healthy() bool {
	return len(s.Problems) == 0 && s.Engine.Partial == "" && !slices.ContainsFunc(s.Kafka.Partitions, func(p Partition) bool { return p.Stuck != nil })
}

// Status asks both servers at once.
func (b *Bridge) Status(ctx context.Context) Status {
	var (
		status              = Status{Group: b.Group}
		asking              sync.WaitGroup
		kafkaErr, engineErr error
	)
	asking.Go(func() { status.Engine, engineErr = b.Holdings(ctx) })
	status.Kafka, kafkaErr = b.progress(ctx)
	status.Time = time.Now().UTC()
	asking.Wait()
	for _, err := range []error{kafkaErr, engineErr} {
		if err != nil {
			status.Problems = append(status.Problems, err.Error())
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
	owners := map[kafkaread.ID]string{}
	for _, member := range members {
		// The end of a member's id tells apart the instances on one host.
		name := member.ClientID + "-" + member.ID[max(len(member.ID)-4, 0):] + "@" + member.Host
		for _, id := range member.Partitions {
			owners[id] = name
		}
	}
	progress := &Progress{Instances: len(members), Partitions: []Partition{}}
	for _, p := range partitions {
		partition := Partition{ID: p.ID, Owner: owners[p.ID], End: p.End, Lag: p.Lag(), Stuck: stuckOf(p)}
		if p.Committed >= 0 {
			partition.Committed = &p.Committed
		}
		progress.Partitions, progress.Lag = append(progress.Partitions, partition), progress.Lag+partition.Lag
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

// Holdings counts documents, rescues and dead letters.
func (b *Bridge) Holdings(ctx context.Context) (_ *Holdings, err error) {
	h := &Holdings{Indices: []Index{}, DeadLetterTopic: b.DeadLetterTopic}
	for _, name := range b.Indices {
		if err := b.countIndex(ctx, name, h); err != nil {
			return nil, err
		}
	}
	if h.Rescued, err = b.tally(ctx, b.Indices, Rescued, rescueField, &h.Caveats); err != nil {
		return nil, err
	}
	if h.DeadLetters, err = b.tally(ctx, b.letterIndices(), DeadLettered, letterField, &h.Caveats); err != nil {
		return nil, err
	}
	return h, nil
}

// countIndex adds a line for a name, or for each index that a pattern finds.
func (b *Bridge) countIndex(ctx context.Context, name string, h *Holdings) error {
	request := query.Request{Indices: []string{name}, Query: query.Not(query.Exists(groupField))}
	if strings.Contains(name, "*") {
		request.Aggregations = map[string]query.Clause{"indices": {"terms": query.Clause{"field": "_index", "size": maxIndices, "order": query.Clause{"_key": "asc"}}}}
	}
	page, err := h.keep(query.Search(ctx, b.Engine, request))
	if err != nil {
		return err
	}
	buckets := page.Aggregations.Get("indices.buckets").Array()
	if len(buckets) == 0 {
		h.Indices = append(h.Indices, Index{Name: name, Documents: page.Total, Missing: page.Shards == 0})
	}
	for _, bucket := range buckets {
		index := Index{Name: bucket.Get("key").Str, Documents: bucket.Get("doc_count").Int()}
		if !slices.Contains(b.Indices, index.Name) && !slices.Contains(h.Indices, index) {
			h.Indices = append(h.Indices, index)
		}
	}
	if page.Aggregations.Get("indices.sum_other_doc_count").Int() > 0 {
		h.note("only the first %d indices of %s are listed", maxIndices, name)
	}
	return nil
}

func (b *Bridge) tally(ctx context.Context, indices []string, outcome Outcome, field string, caveats *Caveats) (Tally, error) {
	latest := query.Clause{"top_hits": query.Clause{
		"size": 1, "sort": b.newestFirst(clock{timestampField})[:1],
		"_source": []string{topicField, partitionField, offsetField, "kebridge.deadLetter.remedy"},
	}}
	reasons := query.Clause{"terms": query.Clause{"field": field, "size": maxReasons}, "aggs": query.Clause{"latest": latest}}
	page, err := caveats.keep(query.Search(ctx, b.Engine, query.Request{
		Indices: indices, Query: b.ours(Search{Only: outcome}.clauses()...), Aggregations: map[string]query.Clause{"reasons": reasons},
	}))
	tally := Tally{Total: page.Total, Reasons: []Reason{}}
	for _, bucket := range page.Aggregations.Get("reasons.buckets").Array() {
		doc := documentOf(query.Hit{Source: bucket.Get("latest.hits.hits.0._source")})
		tally.Reasons = append(tally.Reasons, Reason{Reason: bucket.Get("key").Str, Count: bucket.Get("doc_count").Int(), Latest: doc.Position, Remedy: doc.Remedy})
	}
	return tally, err
}
