package broker

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/transport"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
)

const (
	firstWait   = 250 * time.Millisecond
	lastWait    = 4 * time.Second
	dialTimeout = 3 * time.Second
)

// Ping returns the metadata of all topics, and creates none. It fails as soon as the cause is known,
// and within eight seconds, with a *ConnectError or the context's error.
func (p *Producer) Ping(ctx context.Context) (*kafka.Metadata, error) {
	brokers := p.session.values[brokersProperty]
	var failures []*ConnectError
	// The call cannot be interrupted, so it is given little time at first.
	for wait := firstWait; wait <= lastWait; wait *= 2 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		metadata, err := p.GetMetadata(nil, true, int(wait.Milliseconds()))
		if err == nil {
			p.session.connected()
			if unreachable := Unreachable(ctx, metadata); len(unreachable) > 0 && len(unreachable) == len(metadata.Brokers) {
				return nil, errors.Join(ctx.Err(), unreachable[0])
			}
			return metadata, nil
		}
		failures = p.session.latestFailures()
		if i := slices.IndexFunc(failures, (*ConnectError).holdsForAllBrokers); i >= 0 {
			return nil, failures[i]
		}
		if len(failures) >= len(splitList(brokers)) && len(failures) > 0 {
			break
		}
	}
	if len(failures) > 0 {
		return nil, failures[0]
	}
	return nil, &ConnectError{brokers, NoAnswer, "", "check the address, security.protocol, and that no firewall is in the way"}
}

// Await pings until Kafka answers.
func (p *Producer) Await(ctx context.Context, observer *observe.Observer) (*kafka.Metadata, error) {
	for failures := 1; ; failures++ {
		cluster, err := p.Ping(ctx)
		if err == nil || ctx.Err() != nil {
			return cluster, ctx.Err()
		}
		observer.Await("Kafka", "", err.Error())
		if err := backoff.Wait(ctx, failures); err != nil {
			return nil, err
		}
	}
}

// CodeOf returns the code of an error of the client, and ErrNoError for any other.
func CodeOf(err error) kafka.ErrorCode {
	failure, _ := errors.AsType[kafka.Error](err)
	return failure.Code()
}

func (e *ConnectError) holdsForAllBrokers() bool {
	return slices.Contains([]Cause{Untrusted, ClientCertificate, WrongLogin, WrongMechanism, NoToken}, e.Cause)
}

// Unreachable returns a failure for each broker whose advertised address takes no connection.
func Unreachable(ctx context.Context, metadata *kafka.Metadata) []*ConnectError {
	failures := make([]*ConnectError, len(metadata.Brokers))
	var dials sync.WaitGroup
	for i, broker := range metadata.Brokers {
		dials.Go(func() {
			address := net.JoinHostPort(broker.Host, strconv.Itoa(broker.Port))
			conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
			if err != nil {
				cause, _, _ := strings.Cut(transport.Explain(err), ";")
				failures[i] = &ConnectError{address, WrongListener, cause, listenerRemedy}
				return
			}
			_ = conn.Close()
		})
	}
	dials.Wait()
	return slices.DeleteFunc(failures, func(e *ConnectError) bool { return e == nil })
}
