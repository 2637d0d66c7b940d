package inspect

import (
	"context"
	"fmt"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/ownfield"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal"
)

// Histogram counts documents over time.
type Histogram struct {
	// Bars is empty when documents have no time.
	Bars       []Bar `json:"bars"`
	BarSeconds int64 `json:"barSeconds"`
	Caveats
}

// Bar is one interval of a Histogram.
type Bar struct {
	From         time.Time `json:"from"`
	Stored       int64     `json:"stored"`
	Rescued      int64     `json:"rescued"`
	DeadLettered int64     `json:"deadLettered"`
}

const bars = 60

// Histogram covers the period up to now, which is a whole number of minutes.
func (all Pipelines) Histogram(ctx context.Context, period time.Duration) (sum Histogram, err error) {
	now := time.Now()
	answers := askEach(all.scopes(sortAlike), func(b *Bridge) (Histogram, Caveats, error) {
		h, err := b.histogram(ctx, now, period)
		return h, h.Caveats, err
	})
	for _, a := range answers {
		if len(sum.Bars) == 0 {
			sum = a.value
			continue
		}
		for i, bar := range a.value.Bars {
			to := &sum.Bars[i]
			to.Stored, to.Rescued, to.DeadLettered = to.Stored+bar.Stored, to.Rescued+bar.Rescued, to.DeadLettered+bar.DeadLettered
		}
	}
	sum.Caveats, err = combine(answers)
	return sum, err
}

func (b *Bridge) histogram(ctx context.Context, now time.Time, period time.Duration) (Histogram, error) {
	width := (period / bars).Milliseconds()
	h := Histogram{Bars: []Bar{}, BarSeconds: width / 1000}
	times, err := b.clock(ctx)
	if err != nil {
		return h, err
	}
	if b.blind(times) {
		h.note("the documents have no time to chart; %s", noTime())
		return h, nil
	}
	first := (now.UnixMilli()/width - bars + 1) * width
	from, to := time.UnixMilli(first), time.UnixMilli(first+bars*width)
	counts := map[string]query.Clause{"undated": {"filter": times.undated()}}
	for i, field := range times {
		counts[fmt.Sprint(i)] = query.Clause{"filter": times.within(i, from, to), "aggs": query.Clause{"bars": query.Clause{
			"date_histogram": query.Clause{"field": field, "fixed_interval": fmt.Sprint(width, "ms"), "min_doc_count": 1},
			"aggs":           query.Clause{"rescued": query.Clause{"filter": query.Exists(ownfield.RescuedReason)}, "letters": query.Clause{"filter": query.Exists(ownfield.LetterReason)}},
		}}}
	}
	request := query.Request{Indices: b.everywhere(), Query: b.ours(query.Any(times.between(from, time.Time{}), times.undated())), Aggregations: counts}
	page, err := h.keep(query.Search(ctx, b.Engine, request))
	if err != nil {
		return h, err
	}
	for i := range int64(bars) {
		h.Bars = append(h.Bars, Bar{From: time.UnixMilli(first + i*width).UTC()})
	}
	for i := range times {
		for _, bucket := range page.Aggregations.Get(fmt.Sprint(i, ".bars.buckets")).Array() {
			bar := &h.Bars[min(max((bucket.Get("key").Int()-first)/width, 0), bars-1)]
			rescued, letters := bucket.Get("rescued.doc_count").Int(), bucket.Get("letters.doc_count").Int()
			bar.Stored += bucket.Get("doc_count").Int() - rescued - letters
			bar.Rescued, bar.DeadLettered = bar.Rescued+rescued, bar.DeadLettered+letters
		}
	}
	for _, l := range b.topicLetters(ctx, &h.Caveats) {
		if !l.Time.Before(from) && l.Time.Before(to) {
			h.Bars[(l.Time.UnixMilli()-first)/width].DeadLettered++
		}
	}
	b.noteClosed(ctx, b.everywhere(), &h.Caveats)
	if undated := page.Aggregations.Get("undated.doc_count").Int(); undated > 0 {
		h.note("left out for lack of a time: %s; %s", terminal.Count(undated, "document"), noTime())
	}
	return h, nil
}
