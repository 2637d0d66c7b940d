// Package audit decides what became of a record. It talks to no server: callers bring what the engine
// holds, and the writes that Kafka has for the same id.
package audit

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Verdict is what became of a write. A record's is the highest of its writes'.
type Verdict uint8

// The verdicts.
const (
	Dropped Verdict = iota
	Superseded
	Indexed
	Rescued
	Unverifiable
	DeadLettered
	// Duplicated is a position id that several documents have.
	Duplicated
	// Stale is the last write to an id of the user's own, which has left an older copy behind an alias.
	Stale
	Missing
)

// IsFlaw reports whether a repair is due.
func (v Verdict) IsFlaw() bool { return v >= Duplicated }

// Doubt says why a write is unverifiable.
type Doubt string

// The doubts.
const (
	EngineID       Doubt = "engineId"
	BeforeTakeover Doubt = "beforeTakeover"
	Reworked       Doubt = "reworked"
)

// Explanation puts the doubt in words.
func (d Doubt) Explanation() string {
	return map[Doubt]string{
		EngineID:       "the id is left to the engine",
		BeforeTakeover: "from before this bridge took over the group, or skipped by a reset of its offsets",
		Reworked:       "a script, an ingest pipeline or the indexer may have changed the document",
	}[d]
}

// Obstacle says why a repair cannot mend a write, or may not.
type Obstacle uint8

// The obstacles.
const (
	NoObstacle Obstacle = iota
	refused
	nothingToUpdate
	piped
	outversioned
	scattered
	undecided
)

func (o Obstacle) String() string {
	return [...]string{
		NoObstacle:      "the engine took the change and does not show it; another program may write to the index, or the filters give another document each time",
		refused:         "today's config refuses the record, and no dead letter was written for it",
		nothingToUpdate: "an update needs a document, and there is none; repair from the record that made it, or use the action upsert",
		piped:           "the index or its ingest pipeline may drop the document, or change its index or id",
		outversioned:    "the engine ignores the write if it remembers a delete with a higher version",
		scattered:       "a copy holds fields that the latest lacks; delete the copies by hand, and repair from the id's first record",
		undecided:       "the copies differ, and after a script, an ingest pipeline or a create none is known to be right; delete the others by hand",
	}[o]
}

// Evidence is what is known of one write.
type Evidence struct {
	Item  *flow.Item
	Found stored.Finding
	// Lettered is set if the write has an open dead letter, and the engine does not show it.
	Lettered bool
	// Read is the offsets of the record's partition that the bridge has read and committed.
	Read offsets.Range
	// Indexer is set if a custom indexer made the item.
	Indexer bool
}

// Ruling is the judgment on one write.
type Ruling struct {
	Verdict Verdict
	Doubt   Doubt
	// Copies are the documents to delete, for Duplicated and Stale.
	Copies   []query.Hit
	Obstacle Obstacle
	// otherwise is the verdict if the write's claim falls.
	otherwise Verdict
}

// Given returns the ruling once its claim is answered.
func (r Ruling) Given(answer Answer) Ruling {
	if answer.Superseded {
		return Ruling{Verdict: r.otherwise, Doubt: r.Doubt}
	}
	return r
}

// Rule gives the ruling on a write. With a claim, the ruling depends on what later records did to the id.
func Rule(e Evidence) (Ruling, *Claim) {
	it, found := e.Item, e.Found
	if e.Lettered {
		return Ruling{Verdict: DeadLettered}, nil
	}
	r := e.rule()
	if copies := e.copies(); len(copies) > 0 && r.Verdict != Superseded && (r.Verdict != Missing || it.Action == transform.ActionDelete) {
		return e.ruleOnCopies(r, copies)
	}
	if r.Verdict != Missing || !it.Ordered || found.State == stored.Untraceable {
		return r, nil
	}
	claim := e.claim()
	if claim.overtaken && (len(claim.fields) == 0 || it.Record.Offset < e.Read.From) {
		return Ruling{Verdict: Superseded}, nil
	}
	if e.Indexer && found.State == stored.Differs && !found.Signed && it.Action != transform.ActionDelete {
		r.Verdict, r.Doubt = Unverifiable, Reworked // an indexer need not give the same body twice
	}
	r.otherwise = Superseded
	return r, claim
}

// rule goes by the one document that speaks best for the write.
func (e Evidence) rule() Ruling {
	it, found := e.Item, e.Found
	doubt := func(d Doubt) Ruling { return Ruling{Verdict: Unverifiable, Doubt: d} }
	missing := func(o Obstacle) Ruling { return Ruling{Verdict: Missing, Obstacle: o} }
	switch {
	case found.State == stored.InPlace && found.Rescued:
		return Ruling{Verdict: Rescued}
	case found.State == stored.InPlace:
		return Ruling{Verdict: Indexed}
	case e.Outranked():
		return Ruling{Verdict: Superseded}
	case it.Record.Offset < e.Read.From && !e.overtaken():
		return doubt(BeforeTakeover)
	case it.Result.Verdict == pipeline.Rejected:
		return missing(refused)
	case found.State == stored.Untraceable:
		return doubt(EngineID)
	case found.State == stored.Opaque, it.MayDelete:
		return doubt(Reworked)
	case found.State == stored.Absent && it.Action == transform.ActionUpdate:
		return missing(nothingToUpdate)
	case found.Reworks:
		return missing(piped)
	case it.Version != nil:
		return missing(outversioned)
	default:
		return missing(NoObstacle)
	}
}

// Outranked reports whether the write is superseded, whatever Kafka has: the engine would ignore it.
func (e Evidence) Outranked() bool { return e.Found.State == stored.Outranked }

// overtaken reports whether the document names a later record in its provenance.
func (e Evidence) overtaken() bool {
	return e.Found.State == stored.Differs && e.Found.Newer && !flow.Merges(e.Item.Action)
}

// copies returns the documents that should not be there beside the write's own.
func (e Evidence) copies() []query.Hit {
	it, kept := e.Item, e.Found.Doc
	return slices.DeleteFunc(slices.Clone(e.Found.Docs), func(doc query.Hit) bool {
		if it.Ordered && (doc.Index == it.Index || doc.Routing != it.Routing) {
			return true // no alias is in play, or it is another document
		}
		return it.Action != transform.ActionDelete && stored.Same(doc, *kept)
	})
}

// ruleOnCopies leaves the copies of an id of the user's own to its last write, as a later one may be in any of them.
func (e Evidence) ruleOnCopies(r Ruling, copies []query.Hit) (Ruling, *Claim) {
	if !e.Item.Ordered {
		return Ruling{Verdict: Duplicated, Copies: copies}, nil
	}
	stale := Ruling{Verdict: Stale, Doubt: r.Doubt, Copies: copies, otherwise: r.Verdict}
	switch {
	case r.Doubt == BeforeTakeover:
		return r, nil
	case r.Verdict == Missing:
		stale.otherwise = Superseded
		return stale, e.claim()
	case r.Verdict == Unverifiable, e.Item.Action == transform.ActionCreate && copies[0].Index < e.Found.Doc.Index:
		stale.Copies, stale.Obstacle = nil, undecided
	case e.Found.Scattered:
		stale.Copies, stale.Obstacle = nil, scattered
	}
	return stale, &Claim{last: true}
}

// claim is what the engine lacks of a write.
func (e Evidence) claim() *Claim {
	it, found, held := e.Item, e.Found, gjson.Parse(e.Found.Content)
	// With no document, a later merge would not bring back what a script or a whole document gave.
	whole := found.State == stored.Absent && (!flow.Merges(it.Action) || it.Script != nil) ||
		it.Action == transform.ActionIndex && !e.Indexer // only an indexer mixes these with merges
	c := lacking(it, whole, held)
	if c.compared, c.overtaken = true, e.overtaken(); found.State == stored.Absent {
		c.lostBefore = e.Read.To
	} else {
		c.held, c.heldRouting = stored.DigestOf(held), found.Doc.Routing
	}
	return c
}

// ClaimAll returns the claim of a write that is to be sent again, whatever the engine shows of it.
func (e Evidence) ClaimAll() *Claim {
	c := lacking(e.Item, !flow.Merges(e.Item.Action) || e.Item.Script != nil, gjson.Result{})
	c.overtaken = e.overtaken()
	return c
}

// MayBeLater reports whether what the engine holds, or lacks, may be the work of a record that Kafka no longer has.
func (e Evidence) MayBeLater(deletes bool) bool {
	found := e.Found
	return found.State == stored.Absent && deletes || found.State == stored.Opaque || found.State == stored.Differs && (!found.Signed || found.Newer)
}

func lacking(it *flow.Item, whole bool, held gjson.Result) *Claim {
	if whole {
		return &Claim{whole: true, fields: stored.LackingLarge(gjson.Parse(it.Body), held)}
	}
	return &Claim{fields: stored.Lacking(gjson.Parse(it.Body), held)}
}
