package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
)

// fault is one thing that goes wrong.
type fault struct {
	name   string
	inject injection
}

// injection produces a slice of messages, has a fault meet some of them, and ends the fault.
type injection func(ctx context.Context, t *trial) error

// answeredFaults leave no request that could still reach the engine after the bridge has moved on.
// Writes to a key must stay in order through them without a version.
func answeredFaults() []fault {
	refusal := func(status int, kind string) faultproxy.Refusal {
		return faultproxy.Refusal{Status: status, Type: kind + "_exception", Reason: "injected"}
	}
	return []fault{
		{"429 and 503 for some items", forASpell(refuseSomeItems(faultproxy.Overloaded(), refusal(http.StatusServiceUnavailable, "unavailable_shards")))},
		{"429, 502 and 503 for whole requests", forASpell(inTurn(
			faultproxy.Fault{Refuse: refusal(http.StatusTooManyRequests, "circuit_breaking").Reply()},
			faultproxy.Fault{Refuse: &faultproxy.Reply{Status: http.StatusBadGateway, Body: "<html>Bad Gateway</html>"}},
			faultproxy.Fault{Refuse: refusal(http.StatusServiceUnavailable, "master_not_discovered").Reply()},
		))},
		{"401", forASpell(inTurn(faultproxy.Fault{Refuse: refusal(http.StatusUnauthorized, "security").Reply()}))},
		{"dropped connections and damaged replies", forASpell(inTurn(
			faultproxy.Fault{DropAfter: true}, faultproxy.Fault{Rewrite: faultproxy.OmitLastItem}, faultproxy.Fault{DropBefore: true},
			faultproxy.Fault{Rewrite: faultproxy.Truncate}, faultproxy.Fault{Rewrite: faultproxy.Garble},
		))},
		{"a write block", indexSetting("index.blocks.write")},
		{"a flood-stage block", indexSetting("index.blocks.read_only_allow_delete")},
		{"a closed index", closeIndex},
		{"SIGTERM to an instance", atARequest(faultproxy.Fault{Delay: 200 * time.Millisecond}, func(_ context.Context, t *trial, sender int) error {
			return errors.Join(t.fleet.stop(sender), t.fleet.fill())
		})},
	}
}

// abandoningFaults may leave a request that lands late, or a process that writes for partitions it has lost.
func abandoningFaults() []fault {
	const late = requestTimeout + time.Second
	// The delay keeps the request unanswered until the blow has fallen. It then reaches the engine all the same.
	inFlight := faultproxy.Fault{Delay: 500 * time.Millisecond}
	outlast := func(ctx context.Context, _ *trial, _ int) error { return sleep(ctx, late) }
	return []fault{
		{"a request that hangs", atARequest(faultproxy.Fault{Hang: true}, outlast)},
		{"a request that lands after its timeout", atARequest(faultproxy.Fault{Delay: late}, outlast)},
		{"SIGKILL to an instance", atARequest(inFlight, func(_ context.Context, t *trial, sender int) error {
			return errors.Join(t.fleet.kill(sender), t.fleet.fill())
		})},
		{"an instance frozen past its session", atARequest(inFlight, func(ctx context.Context, t *trial, sender int) error {
			return freeze(ctx, t.fleet.running[sender], sessionTimeout+time.Second+t.spell)
		})},
		{"the broker frozen", atARequest(inFlight, func(ctx context.Context, t *trial, _ int) error {
			return t.betweenBursts(func() error { return freeze(ctx, t.broker, sessionTimeout+t.spell) })
		})},
		{"the engine frozen", atARequest(inFlight, func(ctx context.Context, t *trial, _ int) error {
			return freeze(ctx, t.engine, requestTimeout+t.spell)
		})},
		{"the broker killed and restarted", atARequest(inFlight, func(ctx context.Context, t *trial, _ int) error {
			return t.betweenBursts(func() error { return t.restartBroker(ctx) })
		})},
		{"the engine killed and restarted", atARequest(faultproxy.Fault{}, func(ctx context.Context, t *trial, _ int) error {
			return t.engine.Restart(ctx)
		})},
	}
}

// inTurn gives bulk requests the faults in rotation.
func inTurn(faults ...faultproxy.Fault) faultproxy.Rule {
	return func(bulk faultproxy.Bulk) faultproxy.Fault { return faults[bulk.Number%len(faults)] }
}

// refuseSomeItems refuses about one item in five.
func refuseSomeItems(refusals ...faultproxy.Refusal) faultproxy.Rule {
	return func(bulk faultproxy.Bulk) faultproxy.Fault {
		random := rand.New(rand.NewPCG(uint64(bulk.Number), 0))
		return faultproxy.RefuseItems(refusals[bulk.Number%len(refusals)], func(faultproxy.Item) bool { return random.IntN(5) == 0 })(bulk)
	}
}

// forASpell applies a rule to every bulk request, until a spell after the first. With nil, it only waits that long.
func forASpell(rule faultproxy.Rule) injection {
	return func(ctx context.Context, t *trial) error {
		return t.fromFirst(ctx, anyRequest, rule, func(ctx context.Context, _ int) error { return sleep(ctx, t.spell) })
	}
}

// atARequest gives one bulk request a fault, and strikes while it is in flight.
func atARequest(f faultproxy.Fault, strike func(ctx context.Context, t *trial, sender int) error) injection {
	return func(ctx context.Context, t *trial) error {
		// A request may still arrive from a process that is gone.
		living := map[int]bool{}
		for number := range t.fleet.running {
			living[number] = true
		}
		isTarget := func(bulk faultproxy.Bulk) bool { return living[senderOf(bulk)] }
		return t.fromFirst(ctx, isTarget, faultproxy.First(1, faultproxy.Always(f)), func(ctx context.Context, sender int) error {
			return strike(ctx, t, sender)
		})
	}
}

func limitSize(ctx context.Context, t *trial) error {
	limit := max(2<<10, t.slice) // above any one item, and well below a burst
	tooLarge := func(bulk faultproxy.Bulk) bool { return bulk.Size > limit }
	return t.fromFirst(ctx, tooLarge, faultproxy.LimitSize(limit), func(ctx context.Context, _ int) error { return sleep(ctx, t.spell) })
}

func indexSetting(name string) injection {
	return func(ctx context.Context, t *trial) error {
		set := func(value string) error {
			_, err := t.call(ctx, http.MethodPut, "/"+t.name+"/_settings", fmt.Sprintf(`{%q:%s}`, name, value))
			return err
		}
		if err := set("true"); err != nil {
			return err
		}
		return errors.Join(forASpell(nil)(ctx, t), set("null"))
	}
}

func closeIndex(ctx context.Context, t *trial) error {
	if _, err := t.call(ctx, http.MethodPost, "/"+t.name+"/_close", ""); err != nil {
		return err
	}
	if err := forASpell(nil)(ctx, t); err != nil {
		return err
	}
	_, err := t.call(ctx, http.MethodPost, "/"+t.name+"/_open", "")
	return err
}

// betweenBursts keeps the producer idle while the broker is struck: the faults are for the bridge alone.
func (t *trial) betweenBursts(strike func() error) error {
	t.producing.Lock()
	defer t.producing.Unlock()
	return strike()
}

// restartBroker goes on with a new producer, once every partition has its leader and its records again.
// A producer that retries through a restart does not keep to the offsets that the model expects.
func (t *trial) restartBroker(ctx context.Context) error {
	if err := t.broker.Restart(ctx); err != nil {
		return err
	}
	kafka, err := client.NewKafka(t.broker.Addr)
	if err != nil {
		return err
	}
	t.kafka.Close()
	t.kafka = kafka
	ctx, cancel := context.WithTimeout(ctx, stallPatience)
	defer cancel()
	return t.broker.Await(ctx, func() error {
		listed, err := kafka.Admin.ListEndOffsets(ctx, t.name)
		for partition, want := range t.ends {
			if end := listed[t.name][int32(partition)]; end.Err != nil || end.Offset != want {
				return errors.Join(fmt.Errorf("partition %d ends at %d, want %d", partition, end.Offset, want), end.Err, err)
			}
		}
		return nil
	})
}

type freezable interface {
	Pause()
	Resume()
}

func freeze(ctx context.Context, process freezable, d time.Duration) error {
	process.Pause()
	defer process.Resume()
	return sleep(ctx, d)
}

func anyRequest(faultproxy.Bulk) bool { return true }

// fromFirst applies a rule, if any, to the bulk requests that match, while a slice of messages is produced.
// It calls then at the first of them, and fails if there is none, so that no fault passes for survived unmet.
func (t *trial) fromFirst(ctx context.Context, matches func(faultproxy.Bulk) bool, rule faultproxy.Rule, then func(ctx context.Context, sender int) error) error {
	senders := make(chan int, 1)
	t.proxy.SetRule(func(bulk faultproxy.Bulk) (f faultproxy.Fault) {
		if !matches(bulk) {
			return f
		}
		select {
		case senders <- senderOf(bulk):
		default:
		}
		if rule != nil {
			f = rule(bulk)
		}
		return f
	})
	defer t.proxy.SetRule(nil)
	return t.underLoad(ctx, func(ctx context.Context) error {
		select {
		case sender := <-senders:
			return then(ctx, sender)
		case <-time.After(stallPatience):
			return errors.Join(fmt.Errorf("the fault met no request in %s", stallPatience), t.fleet.crashed())
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
