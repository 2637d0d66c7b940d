package rebuild

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// lookBack is how far before its start a rebuild looks for deletes, so that the new index refuses a late write of those documents as the old one would.
const lookBack = 10 * time.Minute

// deletes follows the deletes in Kafka, which tell what may have gone from the old index.
type deletes struct {
	// next is how far each partition has been read.
	next map[offsets.ID]int64
	// partitions are as they were before the last copy of the writes.
	partitions []kafkaread.Partition
	// open has the deletes that the bridges had not committed then, and may have made since.
	open []suspect
}

// suspect is an id that may be gone. Its version is that of the delete in the new index.
type suspect struct {
	document
	position transform.Position
	// stamped has the time of the delete as its version instead.
	stamped bool
}

func (d *deletes) begin(ctx context.Context, topics *recovery.Bridge) error {
	if err := d.noteCommits(ctx, topics); err != nil || topics == nil {
		return err
	}
	if err := topics.CheckIndexer(d.partitions, true); err != nil {
		return err
	}
	recent, err := topics.Reader.OffsetsAt(ctx, d.partitions, time.Now().Add(-lookBack))
	d.next = make(map[offsets.ID]int64)
	for _, p := range d.partitions {
		d.next[p.ID] = min(recent[p.ID], p.Committed)
	}
	return err
}

func (d *deletes) noteCommits(ctx context.Context, topics *recovery.Bridge) (err error) {
	if topics != nil {
		d.partitions, err = topics.Reader.Partitions(ctx)
	}
	return err
}

// unread returns the records that a bridge may have written by the last look at the partitions.
func (d *deletes) unread() (ranges []offsets.Range) {
	for _, p := range d.partitions {
		r := offsets.Range{ID: p.ID, From: max(d.next[p.ID], p.Start), To: p.End}
		if p.Note != nil && p.Note.Reach > 0 { // the bridges may be far behind
			r.To = min(r.To, max(p.Note.Reach, p.Committed))
		}
		if r.Len() > 0 {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

func (d *deletes) isCommitted(s suspect) bool {
	i, found := slices.BinarySearchFunc(d.partitions, offsets.IDAt(s.position), func(p kafkaread.Partition, id offsets.ID) int { return p.ID.Compare(id) })
	return !found || s.position.Offset < d.partitions[i].Committed
}

// copyDeletes deletes from the new index what Kafka's messages have deleted from the old one.
func (r *rebuild) copyDeletes(ctx context.Context) error {
	if r.Topics == nil {
		return nil
	}
	var (
		d      = &r.deletes
		ranges = d.unread()
		mu     sync.Mutex
		open   []suspect
	)
	err := r.send(ctx, nil, func(ctx context.Context, add func(document) bool) error {
		check := func(ctx context.Context, suspects []suspect) error {
			if err := r.deleteAbsent(ctx, suspects, add); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			open = append(open, slices.DeleteFunc(suspects, d.isCommitted)...)
			return nil
		}
		if err := check(ctx, slices.Clone(d.open)); err != nil || len(ranges) == 0 {
			return err
		}
		return r.Topics.Rehearse(ctx, ranges, func(it *flow.Item) bool {
			return (it.Index == r.opts.Name || slices.Contains(r.report.Aliases, it.Index)) && (it.Action == transform.ActionDelete || it.MayDelete)
		}, func(ctx context.Context, items []*flow.Item) error {
			suspects := make([]suspect, len(items))
			for i, it := range items {
				routing := cmp.Or(strings.Clone(it.Routing), r.report.old.Get("aliases."+gjson.Escape(it.Index)+".index_routing").Str)
				suspects[i] = suspect{document{id: strings.Clone(it.ID), routing: routing}, it.Record.Position, it.Fenced && !it.KeepsVersion}
				if it.Version != nil {
					suspects[i].version = *it.Version
				}
			}
			return check(ctx, suspects)
		})
	})
	if err != nil {
		return err
	}
	d.open = open
	for _, read := range ranges {
		d.next[read.ID] = read.To
	}
	return nil
}

// sweep looks up every document of the new index in the old one, to find what someone else has deleted.
func (r *rebuild) sweep(ctx context.Context) error {
	bar := terminal.StartBar(r.Progress, "documents looked up", r.report.Documents)
	defer bar.Finish()
	return r.send(ctx, nil, func(ctx context.Context, add func(document) bool) error {
		var suspects []suspect
		for hit, err := range query.Snapshot(ctx, r.Client, query.Request{Indices: []string{r.report.New}, Source: []string{}, PageSize: idsPerCall}) {
			if err != nil {
				return err
			}
			if suspects = append(suspects, suspect{document: document{id: hit.ID, routing: hit.Routing}}); len(suspects) == idsPerCall {
				if err := r.deleteAbsent(ctx, suspects, add); err != nil {
					return err
				}
				bar.Add(idsPerCall)
				suspects = suspects[:0]
			}
		}
		return r.deleteAbsent(ctx, suspects, add)
	})
}

const idsPerCall = 2000

// deleteAbsent adds a delete for each suspect that the old index does not have now.
func (r *rebuild) deleteAbsent(ctx context.Context, suspects []suspect, add func(document) bool) error {
	for chunk := range slices.Chunk(suspects, idsPerCall) {
		docs := make([]string, len(chunk))
		for i := range chunk {
			if docs[i] = `{"_id":` + quote(chunk[i].id); chunk[i].routing != "" {
				docs[i] += `,"routing":` + quote(chunk[i].routing)
			}
		}
		reply, err := call(ctx, r.Client, http.MethodPost, "%s/_mget?_source=false&filter_path=docs.found,docs.error.type", `{"docs":[`+strings.Join(docs, "},")+`}]}`, r.report.Old)
		if err != nil {
			return err
		}
		answers := reply.Get("docs").Array()
		if len(answers) != len(chunk) {
			return fmt.Errorf("%s has answered for %d of %d ids", r.report.Old, len(answers), len(chunk))
		}
		for i, s := range chunk {
			if s.stamped {
				s.version = time.Now().UnixMicro()
			}
			switch failure := answers[i].Get("error.type").Str; {
			case failure == "routing_missing_exception" || answers[i].Get("found").Bool():
			case failure != "":
				return fmt.Errorf("cannot look up a document in %s: %s", r.report.Old, failure)
			case !add(s.document):
				return ctx.Err()
			}
		}
	}
	return nil
}
