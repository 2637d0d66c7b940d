package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/transport"
)

const (
	defaultRequestTimeout = 30 * time.Second
	defaultPingTimeout    = 3 * time.Second
	maxReplyBytes         = 256 << 20
)

// Client sends requests to the nodes of one cluster. It is safe for concurrent use.
type Client struct {
	pool        pool
	timeout     time.Duration
	compress    bool
	compressors sync.Pool
}

// NewClient connects to nothing yet. The error is a conf.Problems.
func NewClient(c Connection) (*Client, error) {
	nodes, err := c.nodes()
	if err != nil {
		return nil, err
	}
	pingTimeout := cmp.Or(time.Duration(c.PingTimeout), defaultPingTimeout)
	return &Client{
		pool: pool{
			nodes: nodes,
			dead:  make(map[*node]context.CancelFunc),
			alive: func(ctx context.Context, n *node) bool {
				reply, err := n.exchange(ctx, &http.Request{Method: http.MethodHead, URL: &url.URL{Path: "/"}, Header: http.Header{}}, pingTimeout)
				return err == nil && !reply.unavailable()
			},
		},
		timeout:  cmp.Or(time.Duration(c.RequestTimeout), defaultRequestTimeout),
		compress: bool(*cmp.Or(c.Compression, new(Compression(c.Cloud.ID != "")))),
	}, nil
}

// Close stops the probing of dead nodes and closes idle connections.
func (c *Client) Close() { c.pool.close() }

// Nodes returns a client for each node alone. They share this one's connections, and need no Close.
func (c *Client) Nodes() []*Client {
	clients := make([]*Client, len(c.pool.nodes))
	for i := range clients {
		clients[i] = &Client{pool: pool{nodes: c.pool.nodes[i : i+1]}, timeout: c.timeout, compress: c.compress}
	}
	return clients
}

// String lists the nodes, with no secrets.
func (c *Client) String() string {
	names := make([]string, len(c.pool.nodes))
	for i, n := range c.pool.nodes {
		names[i] = n.name
	}
	return strings.Join(names, ", ")
}

// Do sends a request to the next node, and to another only if no connection could be made. An error
// means that no complete answer came, so the request may have been applied. The request's body is not
// read after Do returns.
func (c *Client) Do(ctx context.Context, request esapi.Request) (Reply, error) {
	call := call{ctx: ctx, client: c}
	_, err := request.Do(ctx, &call)
	if urlErr, ok := errors.AsType[*url.Error](err); ok && urlErr.Op == "parse" {
		err = fmt.Errorf("cannot build the request: %w", urlErr.Err)
	}
	return call.reply, err
}

// Call is Do for a caller that wants a success. A refusal is an *Error, and comes with its body too.
func (c *Client) Call(ctx context.Context, request esapi.Request) (gjson.Result, error) {
	reply, err := c.Do(ctx, request)
	if err != nil {
		return gjson.Result{}, err
	}
	// A page of a search is megabytes, and nobody else has these bytes.
	return gjson.Parse(unsafe.String(unsafe.SliceData(reply.Body), len(reply.Body))), reply.Err()
}

// call is the esapi.Transport of one request.
type call struct {
	ctx    context.Context //nolint:containedctx // It lives as long as one call of Do.
	client *Client
	reply  Reply
}

func (c *call) Perform(request *http.Request) (*http.Response, error) {
	var err error
	if c.reply, err = c.client.perform(c.ctx, request); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: c.reply.Status, Body: http.NoBody}, nil
}

func (c *Client) perform(ctx context.Context, request *http.Request) (reply Reply, err error) {
	release, err := c.prepareBody(request)
	if err != nil {
		return Reply{}, err
	}
	defer release()
	for range c.pool.nodes {
		n := c.pool.next()
		reply, err = n.exchange(ctx, request, c.timeout)
		switch {
		case ctx.Err() != nil:
			return reply, err
		case err != nil || reply.unavailable():
			c.pool.leave(n)
		default:
			c.pool.takeBack(n)
		}
		if !transport.Unconnected(err) {
			break
		}
	}
	return reply, err
}

// exchange sends a request and reads the whole reply, both within the timeout.
func (n *node) exchange(parent context.Context, request *http.Request, timeout time.Duration) (Reply, error) {
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	response, err := n.send(ctx, request)
	if err == nil {
		defer response.Body.Close()
		var body []byte
		if body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1)); err == nil && len(body) > maxReplyBytes {
			err = fmt.Errorf("the reply is larger than %d MiB; ask for less at a time", maxReplyBytes>>20)
		}
		if err == nil {
			return Reply{Status: response.StatusCode, Body: body}, nil
		}
	}
	explanation := transport.Explain(err)
	if ctx.Err() != nil && parent.Err() == nil {
		explanation = fmt.Sprintf("no answer within %s; check the address and the engine's load, or raise sinkConfig.requestTimeout", timeout)
	}
	return Reply{}, &noAnswerError{text: n.name + ": " + explanation, cause: err}
}

type noAnswerError struct {
	text  string
	cause error
}

func (e *noAnswerError) Error() string { return e.text }
func (e *noAnswerError) Unwrap() error { return e.cause }
