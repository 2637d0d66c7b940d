package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
)

// fillLimit bounds the wait for a real engine to take an input.
const fillLimit = 30 * time.Minute

// call is a request that must succeed.
func call(ctx context.Context, method, url, body string) (gjson.Result, error) {
	status, reply, err := client.Request(ctx, method, url, body)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s %s: status %d: %s", method, url, status, reply.Raw)
	}
	return reply, err
}

// fill runs the bridge, unmeasured, until an index of the real engine has a document for each
// message. The bridge and the commands after it talk to the engine directly.
func (t *trial) fill(ctx context.Context, index string) error {
	ctx, cancel := context.WithTimeout(ctx, fillLimit)
	defer cancel()
	t.config.Engine = t.realEngine
	if err := t.start(ctx); err != nil {
		return err
	}
	defer t.process.Stop(stopGrace)
	// The commits tell when to count. Counting all along would cost the engine a refresh each time.
	err := t.process.Await(ctx, func() error {
		commits, err := t.kafka.Admin.FetchOffsets(ctx, t.config.Group)
		if err != nil {
			return err
		}
		var committed int64
		for _, commit := range commits[t.config.Topic] {
			committed += commit.At
		}
		if committed < int64(t.messages) {
			return fmt.Errorf("%d of %d records are committed", committed, t.messages)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return t.checkCount(ctx, index)
}

// checkCount fails unless an index of the real engine has a document for each message, or each key.
func (t *trial) checkCount(ctx context.Context, index string) error {
	url := t.realEngine + "/" + index
	if _, err := call(ctx, http.MethodPost, url+"/_refresh", ""); err != nil {
		return err
	}
	reply, err := call(ctx, http.MethodGet, url+"/_count", "")
	if count, want := int(reply.Get("count").Int()), t.documents(); err == nil && count != want {
		return fmt.Errorf("index %s has %d of %d documents", index, count, want)
	}
	return err
}

// documents counts the messages, or their keys.
func (t *trial) documents() (count int) {
	for seq := range t.messages {
		if t.ledger.before(seq) < 0 {
			count++
		}
	}
	return count
}

// processOf returns the id of an engine's JVM, which its start script does not share.
func processOf(ctx context.Context, engine string) (int, error) {
	nodes, err := call(ctx, http.MethodGet, engine+"/_nodes/_local/process", "")
	return int(nodes.Get("nodes.*.process.id").Int()), err
}

// engineTime returns the CPU that the real engine has used, if the scenario has it. It leaves out
// the JVM's compilers, which would charge a row for being the first to take some path.
func (t *trial) engineTime() (time.Duration, error) {
	if !t.engine {
		return 0, nil
	}
	compiling, errThreads := threadTime(t.enginePID, "CompilerThre")
	all, err := cpuTime(t.enginePID)
	return all - compiling, errors.Join(errThreads, err)
}

// clearEngine deletes the trial's indices, so that their merges do not slow the next.
func (t *trial) clearEngine(ctx context.Context) error {
	url := fmt.Sprintf("%s/%s*,%s?ignore_unavailable=true&expand_wildcards=all", t.realEngine, t.config.Group, elastic.DeadLetterIndex(t.config.Group))
	_, err := call(context.WithoutCancel(ctx), http.MethodDelete, url, "")
	return err
}
