package elastic

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/bulkline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// This file has the engine refuse a request that lands late. Each attempt of a write carries a version
// above those of all earlier attempts on its id: a stamp from its stream's lease, or one more than was read.

const (
	// deleteMemory is how long an index of the bridge's remembers a delete, and so how late a request may be.
	deleteMemory = 10 * time.Minute
	// leasePatience bounds a write's wait for Kafka to confirm its partitions.
	leasePatience = 2 * time.Second
	// quickConflicts is how often a write is sent again at once, before it backs off from a rival.
	quickConflicts = 3
	// Stamps are microseconds since 1970. No offset or revision comes near the lower bound.
	lowestStamp, highestStamp = 1_700_000_000_000_000, 10_000_000_000_000_000
)

// needsOrder is false for a write that only ever meets itself.
func (v *view) needsOrder(it *flow.Item) bool {
	return it.Ordered || it.Copy != nil || v.alias || v.dataStream
}

// fences reports whether the bridge chooses the item's version. In a series that includes position ids,
// since a late request could otherwise leave a second copy in the index before.
func (v *view) fences(it *flow.Item) bool {
	if v.dataStream || v.timeSeries || it.Script != nil || it.Action == transform.ActionCreate {
		return false
	}
	return it.Fenced || v.pinned && !it.Ordered && it.ID != "" && it.Action == transform.ActionIndex && it.Lease() != nil
}

// encode adds the target's items to the request, as far as their leases allow.
func (s *Sink) encode(ctx context.Context, t *target, r *request) {
	ctx, cancel := context.WithTimeout(ctx, leasePatience)
	defer cancel()
	for _, it := range t.items {
		if t.view.pinned && t.view.fences(it) && !it.KeepsVersion && (it.MayLandLate() || slices.ContainsFunc(t.drafts[it], (*flow.Item).MayLandLate)) {
			t.clear(it, t.view.recent, false)
		}
	}
	var line bulkline.Action
	for _, items := range [][]*flow.Item{t.items, t.clearing.deletes} {
		for _, it := range items {
			t.view.setAction(&line, it.Index, it.ID, it.Action)
			line.Routing, line.Pipeline = it.Routing, it.Pipeline
			if !t.view.needsOrder(it) || t.order(ctx, it, &line) {
				r.body = s.appendItem(line.Append(r.body), it, &t.view)
				r.add(it, &line)
			}
		}
	}
}

// order gives a line its index and version. It returns false, and sets the result, for an item that must not be sent now.
func (t *target) order(ctx context.Context, it *flow.Item, line *bulkline.Action) bool {
	v := &t.view
	if home := t.homeOf(it); home != "" {
		line.Index, line.Routing, line.RequireAlias = home, cmp.Or(it.Routing, v.routing), false
	}
	fenced := v.fences(it) && !flow.Merges(it.Action)
	if it.Version != nil && !v.dataStream {
		line.Version, line.Versioning = *it.Version, bulkline.NotLower
	}
	var outranked int64
	if m, retried := it.Memo.(*memo); retried {
		if outranked = m.outranked; it.Copy != nil {
			line.Version = max(line.Version, outranked)
		}
	}
	if lease := it.Lease(); lease != nil {
		stamp, err := lease.Stamp(ctx, it.Record.Offset, outranked)
		if err != nil {
			it.Result = flow.Result{Verdict: pipeline.Pressure, Cause: &pipeline.Cause{
				Stage: pipeline.StageIndex, Reason: "Kafka has not confirmed that the partition is still this instance's", Remedy: "if this lasts, check why commits fail",
			}}
			return false
		}
		if fenced && it.Version == nil && !it.KeepsVersion {
			line.Version = stamp
		}
	}
	if fenced && line.Version > 0 && !it.KeepsVersion {
		line.Versioning = bulkline.Higher
	}
	return true
}

var currentVersion = regexp.MustCompile(`current version \[(\d+)\] is higher[a-z ]+\[\d+\]$`)

// settleConflict never takes a conflict of the bridge's own versions for a write that is stored.
func (t *target) settleConflict(it *flow.Item, m *memo) {
	var current int64
	if found := currentVersion.FindStringSubmatch(m.refusal.Reason); found != nil {
		current, _ = strconv.ParseInt(found[1], 10, 64)
	}
	m.refusal = refusal{}
	switch fenced := t.view.fences(it); {
	case flow.Merges(it.Action):
	case fenced && current == math.MaxInt64:
		it.Result.Verdict, it.Result.Cause.Remedy = pipeline.Rejected, "its document has the highest version there is; delete it"
	case fenced || it.Copy != nil:
		if m.outranked, m.conflicts = max(m.outranked, current), m.conflicts+1; m.conflicts <= quickConflicts {
			it.Result.Verdict = pipeline.Resend
		}
	case it.Version != nil && *it.Version < lowestStamp/10 && current >= lowestStamp && current < highestStamp:
		it.Result = flow.Result{Verdict: pipeline.Blocked, Cause: &pipeline.Cause{
			Stage:  pipeline.StageIndex,
			Reason: "its document was written without sinkConfig.version, and has a version so high that every write would be ignored",
			Remedy: "remove the version, or write to a new index",
		}}
	default:
		it.Result = flow.Result{Verdict: pipeline.Stored} // an earlier delivery, or a later version
	}
}
