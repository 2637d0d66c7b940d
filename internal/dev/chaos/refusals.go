package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
)

// refusals are wrong answers, which last for a spell.
func refusals() []fault {
	refusal := func(status int, kind string) faultproxy.Refusal {
		return faultproxy.Refusal{Status: status, Type: kind + "_exception", Reason: "injected"}
	}
	noMaster := refusal(http.StatusServiceUnavailable, "master_not_discovered").Reply()
	return []fault{
		everywhere("429 and 503 for some items", forASpell(refuseSomeItems(faultproxy.Overloaded(), refusal(http.StatusServiceUnavailable, "unavailable_shards")))),
		everywhere("429, 502 and 503 for whole requests", forASpell(inTurn(
			faultproxy.Fault{Refuse: refusal(http.StatusTooManyRequests, "circuit_breaking").Reply()},
			faultproxy.Fault{Refuse: &faultproxy.Reply{Status: http.StatusBadGateway, Body: "<html>Bad Gateway</html>"}},
			faultproxy.Fault{Refuse: noMaster},
		))),
		everywhere("503 for reads too", refuseAll(noMaster)),
		everywhere("401", forASpell(inTurn(faultproxy.Fault{Refuse: refusal(http.StatusUnauthorized, "security").Reply()}))),
		everywhere("dropped connections and damaged replies", forASpell(inTurn(
			faultproxy.Fault{DropAfter: true}, faultproxy.Fault{Rewrite: faultproxy.OmitLastItem}, faultproxy.Fault{DropBefore: true},
			faultproxy.Fault{Rewrite: faultproxy.Truncate}, faultproxy.Fault{Rewrite: faultproxy.Garble},
		))),
		everywhere("a write block", indexSetting("index.blocks.write")),
		everywhere("a flood-stage block", indexSetting("index.blocks.read_only_allow_delete")),
	}
}

// inTurn gives bulk requests the faults in rotation.
func inTurn(faults ...faultproxy.Fault) trap {
	return func(bulk faultproxy.Bulk) (faultproxy.Fault, bool) { return faults[bulk.Number%len(faults)], true }
}

// refuseSomeItems refuses about one item in five.
func refuseSomeItems(refusals ...faultproxy.Refusal) trap {
	return func(bulk faultproxy.Bulk) (faultproxy.Fault, bool) {
		random := rand.New(rand.NewPCG(uint64(bulk.Number), 0))
		f := faultproxy.RefuseItems(refusals[bulk.Number%len(refusals)], func(faultproxy.Item) bool { return random.IntN(5) == 0 })(bulk)
		return f, len(f.RefuseItems) > 0
	}
}

// forASpell keeps a trap set until a spell after the first request that it takes.
func forASpell(take trap) action {
	return func(ctx context.Context, t *trial) error {
		return t.refusal.spring(ctx, take, func(int) error { return sleep(ctx, t.run.Spell) })
	}
}

// awaitRequest waits for the next request. Any kind counts, since a write may begin with a read.
func awaitRequest(ctx context.Context, t *trial) error {
	before := t.proxy.Requests()
	return until(ctx, func(context.Context) error {
		if t.proxy.Requests() == before {
			return errors.New("the fault met no request")
		}
		return nil
	})
}

// whileRefused waits until a spell after the next request.
func whileRefused(ctx context.Context, t *trial) error {
	return errors.Join(awaitRequest(ctx, t), sleep(ctx, t.run.Spell))
}

func refuseAll(reply *faultproxy.Reply) action {
	return func(ctx context.Context, t *trial) error {
		t.proxy.RefuseAll(reply)
		defer t.proxy.SetOutage(false)
		return whileRefused(ctx, t)
	}
}

func limitSize(ctx context.Context, t *trial) error {
	const limit = 2 << 10 // above any one item, and below a burst
	return forASpell(func(bulk faultproxy.Bulk) (faultproxy.Fault, bool) {
		return faultproxy.LimitSize(limit)(bulk), bulk.Size > limit
	})(ctx, t)
}

func indexSetting(name string) action {
	return func(ctx context.Context, t *trial) error {
		return t.withSetting(ctx, name, func() error { return whileRefused(ctx, t) })
	}
}

// withSetting has a setting of the index on while do runs.
func (t *trial) withSetting(ctx context.Context, name string, do func() error) error {
	set := func(value string) error {
		_, err := t.call(ctx, http.MethodPut, "/"+t.name+"/_settings", fmt.Sprintf(`{%q:%s}`, name, value))
		return err
	}
	if err := set("true"); err != nil {
		return err
	}
	return errors.Join(do(), set("null"))
}

func closeIndex(ctx context.Context, t *trial) error {
	if _, err := t.call(ctx, http.MethodPost, "/"+t.name+"/_close", ""); err != nil {
		return err
	}
	if err := whileRefused(ctx, t); err != nil {
		return err
	}
	_, err := t.call(ctx, http.MethodPost, "/"+t.name+"/_open", "")
	return err
}
