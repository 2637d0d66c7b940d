package flow_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// byTopic sends each record to the index of its topic's name, after a call that may wait or refuse it.
type byTopic func(context.Context, *flow.Record) pipeline.Verdict

func (check byTopic) AppendItems(ctx context.Context, items []flow.Item, r *flow.Record) []flow.Item {
	doc := transform.Document{Index: r.Topic, Body: string(r.Value), Action: transform.ActionIndex}
	return append(items, flow.Item{Document: doc, Result: flow.Result{Verdict: check(ctx, r)}})
}

// partition is a log that a consumer reads, pauses and goes back in.
type partition struct {
	topic  string
	number int32
	stream *flow.Stream
	// end returns the offset after the last record so far.
	end    func() int64
	next   int64
	paused bool
}

// consume reads partitions in turn, a fetch of each, the way the Kafka source does, until done.
func consume(in *flow.Intake, partitions []*partition, done func() bool) {
	value := []byte(strings.Repeat("x", 512))
	for turn := 0; !done(); turn++ {
		for ; in.Full() && !done(); time.Sleep(10 * time.Millisecond) {
			for _, p := range partitions {
				if from, paused := in.Pause(p.stream, false); paused && from >= 0 {
					p.paused, p.next = true, from
				} else if paused {
					p.paused = true
				}
			}
		}
		if turn%len(partitions) == 0 {
			time.Sleep(20 * time.Millisecond)
		}
		p := partitions[turn%len(partitions)]
		p.paused = p.paused && !in.Resume(p.stream)
		for end := min(p.end(), p.next+100); !p.paused && p.next < end && !in.Full(); p.next++ {
			in.Add(p.stream, flow.Record{Position: transform.Position{Topic: p.topic, Partition: p.number, Offset: p.next}, Value: value})
		}
		in.Flush()
	}
}

func TestTroubleHoldsBackOnlyTheStreamsThatFeedIt(t *testing.T) {
	const budget, backlog, lasts = 1 << 20, 200, 20 * time.Second
	for _, trouble := range []struct {
		name, reason string
		// Each is asked only about the topic "bad", and only while the trouble lasts.
		transform, index, letters pipeline.Verdict
		transformTime, indexTime  time.Duration
	}{
		{name: "a blocked index", index: pipeline.Blocked, reason: "refused"},
		{name: "an index under pressure", index: pipeline.Pressure, reason: "refused"},
		{name: "a slow index", index: pipeline.Stored, indexTime: 5 * time.Second, reason: "answers slowly"},
		{name: "blocked dead letters", index: pipeline.Rejected, letters: pipeline.Blocked, reason: "dead letter"},
		{name: "a waiting transform", transform: pipeline.Blocked, index: pipeline.Stored, reason: "the sink"},
		{name: "a slow transform", transformTime: time.Second, index: pipeline.Stored, reason: "transform is slow"},
	} {
		for _, feeders := range []int{1, 40} {
			t.Run(fmt.Sprintf("%s behind %d", trouble.name, feeders), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					var (
						start    = time.Now()
						troubled = func(topic string) bool { return topic == "bad" && time.Since(start) < lasts }
						mu       sync.Mutex
						written  = make(map[transform.Position]int)
						p        *flow.Pipeline
						backlog  = int64(backlog * max(40/feeders, 1))
					)
					answer := func(verdict pipeline.Verdict, takes time.Duration) flow.SinkFunc {
						return func(_ context.Context, items []*flow.Item) {
							if slices.ContainsFunc(items, func(it *flow.Item) bool { return troubled(it.Index) }) {
								time.Sleep(takes)
							}
							mu.Lock()
							defer mu.Unlock()
							for _, it := range items {
								if it.Result.Verdict = pipeline.Stored; troubled(it.Index) {
									it.Result = flow.Result{Verdict: verdict, Cause: &pipeline.Cause{Reason: "refused"}}
								}
								if it.Result.Verdict == pipeline.Stored {
									written[it.Record.Position]++
								}
							}
						}
					}
					opts := options(func(_ context.Context, in *flow.Intake) error {
						good := &partition{topic: "good", stream: in.Open(), end: func() int64 { return min(time.Since(start), lasts).Milliseconds() / 2 }}
						partitions := []*partition{good}
						for number := range feeders {
							partitions = append(partitions, &partition{topic: "bad", number: int32(number), stream: in.Open(), end: func() int64 { return backlog }})
						}
						var mostLag, mostBytes int64
						consume(in, partitions, func() bool {
							if time.Since(start) > 6*time.Second { // when the trouble has been noticed
								mostLag = max(mostLag, good.end()-good.stream.Settled())
							}
							mostBytes = max(mostBytes, p.Stats().BufferedBytes)
							return time.Since(start) > lasts-time.Second
						})
						if mostLag > 250 || mostBytes > 3*budget {
							t.Errorf("the healthy stream was %d ms behind, with %d KiB in hand", 2*mostLag, mostBytes>>10)
						}
						for _, held := range partitions[1:] {
							if stall, _ := held.stream.Stall(); held.paused && !strings.Contains(stall.Reason, trouble.reason) {
								t.Errorf("partition %d is held by %+v", held.number, stall)
							}
						}
						consume(in, partitions, func() bool {
							return time.Since(start) > lasts && !slices.ContainsFunc(partitions, func(p *partition) bool { return p.stream.Settled() < p.end() })
						})
						return nil
					}, answer(trouble.index, trouble.indexTime))
					opts.DeadLetters, opts.BufferBytes, opts.RequestBytes = answer(trouble.letters, 0), budget, budget/10
					opts.Transformer = byTopic(func(_ context.Context, r *flow.Record) pipeline.Verdict {
						if !troubled(r.Topic) {
							return 0
						}
						time.Sleep(trouble.transformTime)
						return trouble.transform
					})
					p = flow.New(opts)
					if err := p.Run(t.Context()); err != nil {
						t.Fatal(err)
					}
					for position, times := range written {
						if times != 1 {
							t.Fatalf("%s was written %d times", position, times)
						}
					}
					if want := int(backlog)*feeders + int(lasts.Milliseconds()/2); len(written) != want || p.Stats().BufferedBytes != 0 {
						t.Errorf("wrote %d of %d, and %d bytes are still counted", len(written), want, p.Stats().BufferedBytes)
					}
				})
			})
		}
	}
}

func TestWhatASinkChargesShrinksItsWritesAndCountsInTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *flow.Pipeline
		opts := options(func(_ context.Context, in *flow.Intake) error {
			stream := in.Open()
			for offset := range int64(20) {
				in.Add(stream, record(offset, "x"))
			}
			return nil
		}, func(ctx context.Context, items []*flow.Item) {
			if held := p.Stats().BufferedBytes; len(items) != 2 || held < 100_000 {
				t.Errorf("a write of %d items, with %d bytes in hand", len(items), held)
			}
			storeAll()(ctx, items)
		})
		opts.RequestBytes = 100_000
		opts.Charge = func(*flow.Item) func(*flow.Item) int { return func(*flow.Item) int { return 50_000 } }
		p = flow.New(opts)
		if err := p.Run(t.Context()); err != nil || p.Stats().BufferedBytes != 0 {
			t.Errorf("%d bytes are still counted: %v", p.Stats().BufferedBytes, err)
		}
	})
}

func TestAStreamWithoutItemsIsNeverLeftAsleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget, streams = 1 << 10, 300 // so that a stream's share is less than a byte
		opts := options(func(_ context.Context, in *flow.Intake) error {
			var all []*flow.Stream
			for range streams {
				all = append(all, in.Open())
			}
			for _, stream := range all[:2] {
				in.Add(stream, record(0, strings.Repeat("a ", 100)))
				in.Flush()
				synctest.Wait()
			}
			time.Sleep(time.Hour)
			if first, second := all[0].Settled(), all[1].Settled(); first != 1 || second != 1 {
				t.Errorf("the streams are settled up to %d and %d", first, second)
			}
			all[0].Close()
			all[1].Close()
			return nil
		}, func(ctx context.Context, items []*flow.Item) {
			time.Sleep(time.Millisecond)
			storeAll()(ctx, items)
		})
		opts.BufferBytes = budget
		run(t, opts)
	})
}
