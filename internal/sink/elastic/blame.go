package elastic

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/bulkline"
)

// This file decides whether a refusal that shows nothing of a document is that document's fault.

const everyWriteRemedy = "the engine answers so to any write, so no document is to blame; check the index's settings, and any proxy in front of the engine"

// isVague reports whether a refusal could be about the document, and yet names no part of it.
func (r refusal) isVague() bool {
	if r.Meaning != engine.Unmappable {
		return false
	}
	said := r.ownWords()
	return r.field() == "" && !noRoom.MatchString(said) && !depthLimit.MatchString(said) &&
		!slices.ContainsFunc([]string{"parsing", "strict", engine.FailureStoreType}, func(word string) bool {
			return strings.Contains(r.Type, word)
		})
}

// gist is what refusals of one cause share, whatever ids and numbers they name.
func gist(err *engine.Error) string {
	words := strings.FieldsFunc(err.Reason, func(r rune) bool { return !unicode.IsLetter(r) })
	return err.Type + " " + strings.Join(words[:min(len(words), 3)], " ")
}

// weigh returns a vague refusal as an operator's problem if a probe gets it too. The probe is no JSON
// object, so it is never stored, and an index that takes writes says just that.
func (b *bulk) weigh(ctx context.Context, w write, r refusal) refusal {
	it := w.item
	line := bulkline.Action{Verb: "index", Index: it.Index, ID: "kebridge-probe", Routing: it.Routing, Pipeline: "_none"}
	if w.creates {
		line.Verb = "create"
	}
	if it.ID == "" {
		line.ID = ""
	}
	refused, err := b.exchange(ctx, append(line.Append(nil), "[]\n"...), 1)
	answer, answered := errors.AsType[*engine.Error](err)
	switch {
	case len(refused) > 0:
		answer = refused[0].Error
	case err == nil:
		return r
	case !answered:
		r.Meaning, r.Remedy = engine.Pressure, engine.WaitRemedy
		return r
	}
	if gist(answer) == gist(r.Error) {
		return refusal{engine.Refusal{Error: answer, Meaning: engine.Operator, Remedy: everyWriteRemedy, Quotable: true}}
	}
	if classify(answer, len(refused) > 0).Meaning == engine.Pressure {
		r.Meaning, r.Remedy = engine.Pressure, engine.WaitRemedy // no evidence either way
	}
	return r
}

// weighItems probes once for each index and cause.
func (b *bulk) weighItems(ctx context.Context, writes []write, refused []itemError) {
	type cause struct{ index, gist string }
	weighed := make(map[cause]refusal)
	for i := range refused {
		r, it := &refused[i], writes[refused[i].position].item
		if r.Meaning == engine.Doubtful && len(writes) > 1 && memoOf(it).doubts == maxDoubts-1 && !b.storedSince(it.Index, memoOf(it).doubted) {
			r.Meaning, r.Remedy = engine.Operator, "no write to the index has succeeded since, so no document is to blame; check the engine's log"
		}
		if !r.isVague() || it.Failure != nil { // a dead letter waits, whoever is to blame
			continue
		}
		key := cause{it.Index, gist(r.Error)}
		if _, known := weighed[key]; !known {
			weighed[key] = b.weigh(ctx, writes[r.position], r.refusal)
		}
		if verdict := weighed[key]; verdict.Meaning != r.Meaning {
			r.refusal = verdict
		}
	}
}

// noteStored keeps, for the indices with a failure that is not understood, when they last took a write.
func (b *bulk) noteStored(writes []write, anyRefused bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !anyRefused && len(b.stored) == 0 {
		return
	}
	for _, w := range writes {
		m, refused := w.item.Memo.(*memo)
		if _, watched := b.stored[w.item.Index]; watched && w.item.Result.Verdict == pipeline.Stored {
			b.stored[w.item.Index] = time.Now()
		} else if !watched && refused && m.doubts > 0 {
			if b.stored == nil || len(b.stored) >= maxKnownIndices {
				b.stored = make(map[string]time.Time)
			}
			b.stored[w.item.Index] = time.Time{}
		}
	}
}

// storedSince is the evidence against a document whose failure is not understood, unless it was sent alone.
func (b *bulk) storedSince(index string, moment time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stored[index].After(moment)
}
