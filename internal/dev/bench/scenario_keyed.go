package bench

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	byKey     = `"documentId": "key"`
	keyPrefix = "customer-"
	// slots is the number of members of which a keyed write sets one, so that a merge can be told from an overwrite.
	slots = 4
)

// keyedScenarios drain a backlog in which keys recur, and then check every document.
func keyedScenarios() (all []Scenario) {
	const writes, keys = 300_000, 100_000
	for _, spread := range []struct {
		name  string
		input *input
	}{
		{"zipf", withKeys(writes, drawn(func(r *rand.Rand) func() uint64 { return rand.NewZipf(r, 1.1, 1, keys-1).Uint64 }))},
		{"uniform", withKeys(writes, drawn(func(r *rand.Rand) func() uint64 { return func() uint64 { return r.Uint64N(keys) } }))},
	} {
		for _, action := range []string{"index", "upsert"} {
			s := Scenario{
				name: "keyed/" + spread.name + "-" + action, input: spread.input, engine: true, once: true,
				configure: sink(fmt.Sprintf(`%s, "action": %q`, byKey, action)), measure: drainAndCheck(action == "upsert"),
			}
			base := s
			base.name, base.program = s.name+baseSuffix, baseKebridge
			s.baseline = base.name
			all = append(all, base, s)
		}
	}
	return all
}

// drawn gives each record a key from a distribution, the same in every run.
func drawn(distribution func(*rand.Rand) func() uint64) func(seq int) int {
	var (
		mu   sync.Mutex
		keys []int
		draw = distribution(rand.New(rand.NewPCG(seed, 0)))
	)
	return func(seq int) int {
		mu.Lock()
		defer mu.Unlock()
		for len(keys) <= seq {
			keys = append(keys, int(draw()))
		}
		return keys[seq]
	}
}

// keyedEvents take a number of keys in turn.
func keyedEvents(messages, keys int) *input {
	return withKeys(messages, func(seq int) int { return seq % keys })
}

// withKeys makes 1 KB events that also have their number in one of the slots.
func withKeys(messages int, key func(seq int) int) *input {
	events := auditEvents(985)
	return &input{messages: messages, key: key, record: func(seq int) *kgo.Record {
		value := fmt.Appendf(bytes.TrimSuffix(events(seq).Value, []byte("}")), `,"slot%d":%d}`, seq%slots, seq)
		return kgo.KeySliceRecord([]byte(keyPrefix+strconv.Itoa(key(seq))), value)
	}}
}

// document is the number of a key's last write, and then that in each slot, or -1.
type document [1 + slots]int

func documentOf(source gjson.Result) (d document) {
	for i := range d {
		name := "slot" + strconv.Itoa(i-1)
		if i == 0 {
			name = "seq"
		}
		if d[i] = -1; source.Get(name).Exists() {
			d[i] = int(source.Get(name).Int())
		}
	}
	return d
}

// finalDocuments applies the writes in order, and returns what each id must hold.
func finalDocuments(writes int, key func(seq int) int, merged bool) map[string]document {
	documents := map[string]document{}
	for seq := range writes {
		id := keyPrefix + strconv.Itoa(key(seq))
		d, exists := documents[id]
		if !exists || !merged {
			d = document(slices.Repeat([]int{-1}, len(d)))
		}
		d[0], d[1+seq%slots] = seq, seq
		documents[id] = d
	}
	return documents
}

// drainAndCheck is drain, and fails unless each id holds the result of its writes.
func drainAndCheck(merged bool) func(context.Context, *trial) (figures, error) {
	return func(ctx context.Context, t *trial) (figures, error) {
		result, err := drain(ctx, t)
		if err != nil {
			return result, err
		}
		return result, t.checkDocuments(ctx, finalDocuments(t.messages, t.input.key, merged))
	}
}

func (t *trial) checkDocuments(ctx context.Context, want map[string]document) error {
	const pageSize = 5000
	url := t.realEngine + "/" + t.config.Index + "/_mget?_source=seq,slot*&filter_path=docs._id,docs._source"
	for ids := range slices.Chunk(slices.Collect(maps.Keys(want)), pageSize) {
		reply, err := call(ctx, http.MethodPost, url, `{"ids": ["`+strings.Join(ids, `","`)+`"]}`)
		if err != nil {
			return err
		}
		found := map[string]document{}
		for _, doc := range reply.Get("docs").Array() {
			found[doc.Get("_id").Str] = documentOf(doc.Get("_source"))
		}
		for _, id := range ids {
			if found[id] != want[id] {
				return fmt.Errorf("document %s has the writes %v, and not %v", id, found[id], want[id])
			}
		}
	}
	return nil
}
