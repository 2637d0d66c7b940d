package inspect

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
)

// Matches is the answer to a Search. Each fetches the documents, and may add to what Found says.
type Matches struct {
	Found
	limit  int
	feeds  []feed
	cursor cursor
}

// feed is some of the matches, newest first. No one sort of the engine's covers all, since their time is in different places.
type feed struct {
	scope *Bridge
	name  string
	from  func(context.Context, query.Bookmark) iter.Seq2[match, error]
}

// match is a document, and the bookmark after it in its feed.
type match struct {
	Document
	mark query.Bookmark
}

// cursor is where a page ends.
type cursor struct {
	Passed int64                     `json:"n"`
	Marks  map[string]query.Bookmark `json:"m"`
}

func parseCursor(text string) (c cursor, err error) {
	const maxTies = 5000
	c.Marks = map[string]query.Bookmark{}
	if text == "" {
		return c, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(data, &c) != nil || c.Marks == nil ||
		slices.ContainsFunc(slices.Collect(maps.Values(c.Marks)), func(m query.Bookmark) bool { return m.Ties < 0 || m.Ties > maxTies }) {
		return c, UsageError("the link to this page is damaged; search again")
	}
	return c, nil
}

func (c cursor) String() string {
	data, _ := json.Marshal(c) // the engine's sort values are JSON
	return base64.RawURLEncoding.EncodeToString(data)
}

// Search counts the matches, and finds out what a reader should know of them.
func (all Pipelines) Search(ctx context.Context, search Search) (m *Matches, err error) {
	m = &Matches{limit: search.Limit}
	if m.cursor, err = parseCursor(search.After); err != nil {
		return nil, err
	}
	if m.Skipped = m.cursor.Passed; !search.Until.IsZero() && !search.Since.Before(search.Until) {
		return nil, UsageError("the start of the period is not before its end, so nothing lies between them")
	}
	answers := askEach(all.scopes(sortAlike), func(b *Bridge) (own Matches, _ Caveats, err error) {
		own.feeds, err = b.search(ctx, search, &own.Found)
		return own, own.Caveats, err
	})
	for _, a := range answers {
		if a.err == nil {
			m.Total, m.feeds = m.Total+a.value.Total, append(m.feeds, a.value.feeds...)
		}
	}
	for _, a := range answers {
		if a.value.Instead != nil && (m.Total == 0 || len(answers) == 1) {
			m.Instead = a.value.Instead
		}
	}
	m.Caveats, err = combine(answers)
	return m, err
}

// Each calls visit for each match up to the limit, newest first.
func (m *Matches) Each(ctx context.Context, visit func(Document) error) error {
	var (
		shown    int
		last     time.Time
		seen     = map[[3]string]bool{} // at the time of last, where any repeat must come
		advisers = map[*Bridge]adviser{}
		failure  error
	)
	sources := make([]iter.Seq[match], len(m.feeds))
	for i, f := range m.feeds {
		advisers[f.scope] = f.scope.adviser()
		sources[i] = func(yield func(match) bool) {
			for next, err := range f.from(ctx, m.cursor.Marks[f.name]) {
				if err := m.absorb(err); err != nil {
					failure = err
				}
				if err == nil && !yield(next) {
					return
				}
			}
		}
	}
	for i, next := range newestOf(sources) {
		f := m.feeds[i]
		if !next.Time.Equal(last) {
			clear(seen)
		}
		last = next.Time
		switch id := copyOf(f.scope, next.Document); {
		case failure != nil:
			return failure
		case seen[id]:
			m.Total--
		case shown == m.limit && m.limit > 0:
			m.More = m.cursor.String()
			return nil
		default:
			advisers[f.scope].complete(ctx, &next.Place)
			if err := visit(next.Document); err != nil {
				return err
			}
			if shown, m.cursor.Passed = shown+1, m.cursor.Passed+1; len(advisers) > 1 {
				seen[id] = true
			}
		}
		m.cursor.Marks[f.name] = next.mark
	}
	return failure
}

// newestOf merges sources that are each newest first, and tells which one a match is from.
func newestOf(sources []iter.Seq[match]) iter.Seq2[int, match] {
	type head struct {
		source int
		match  match
		next   func() (match, bool)
	}
	return func(yield func(int, match) bool) {
		var heads []*head
		for i, source := range sources {
			next, stop := iter.Pull(source)
			defer stop()
			if first, ok := next(); ok {
				heads = append(heads, &head{i, first, next})
			}
		}
		for len(heads) > 0 {
			newest := slices.MaxFunc(heads, func(a, b *head) int { return a.match.Time.Compare(b.match.Time) })
			if !yield(newest.source, newest.match) {
				return
			}
			if following, more := newest.next(); more {
				newest.match = following
			} else {
				heads = slices.DeleteFunc(heads, func(h *head) bool { return h == newest })
			}
		}
	}
}

// pageSize keeps a page of large messages within bounds. Only a search for fewer can be resumed.
const pageSize = 200

// engineFeed brings one more than the limit, which shows whether there is a next page.
func (b *Bridge) engineFeed(name string, request query.Request, limit int) feed {
	return feed{b, b.Name + "/" + name, func(ctx context.Context, mark query.Bookmark) iter.Seq2[match, error] {
		return func(yield func(match, error) bool) {
			if limit == 0 || limit >= pageSize {
				request.Sort, request.PageSize = append(slices.Clip(request.Sort), query.Clause{"_seq_no": "desc"}), pageSize
				for hit, err := range query.Scan(ctx, b.Engine, request) {
					if !yield(match{Document: documentOf(hit)}, err) {
						return
					}
				}
				return
			}
			request.Limit = limit + 1
			page, err := query.Resume(ctx, b.Engine, request, mark)
			if page.Partial != nil {
				err = page.Partial
			}
			if err != nil && !yield(match{}, err) {
				return
			}
			for _, hit := range page.Hits {
				if mark = mark.After(hit); !yield(match{documentOf(hit), mark}, nil) {
					return
				}
			}
		}
	}}
}

// letterFeed takes the letters of topics, newest first.
func (b *Bridge) letterFeed(letters []Document) feed {
	type place struct {
		Time   time.Time
		Offset int64
		ID     string
	}
	return feed{b, b.Name + "/" + topicPrefix, func(_ context.Context, mark query.Bookmark) iter.Seq2[match, error] {
		return func(yield func(match, error) bool) {
			var at place
			resumed := json.Unmarshal(mark.Sort, &at) == nil
			last := Document{Place{ID: at.ID}, Message{Time: at.Time, Position: &Position{Offset: at.Offset}}}
			for _, doc := range letters {
				if resumed && compareLetters(doc, last) >= 0 {
					continue
				}
				sort, err := json.Marshal(place{doc.Time, doc.Offset, doc.ID})
				if !yield(match{doc, query.Bookmark{Sort: sort}}, err) {
					return
				}
			}
		}
	}}
}
