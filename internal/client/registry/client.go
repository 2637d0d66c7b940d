// Package registry is the client of a Confluent-compatible Schema Registry.
package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// Client implements decode.Schemas. It is safe for concurrent use, and caches nothing.
type Client struct {
	nodes       []node
	header      http.Header
	http        *http.Client
	ignoreRules bool
	// preferred is the node that answered last.
	preferred atomic.Int64
}

var _ decode.Schemas = (*Client)(nil)

// New returns a client, or the config's mistakes as a conf.Problems. It makes no request.
func New(cfg Config) (*Client, error) {
	var problems conf.Problems
	nodes, err := cfg.nodes()
	problems.Merge("url", err)
	header, err := cfg.header()
	problems.Merge("", err)
	if header.Get("Authorization") != "" && slices.ContainsFunc(nodes, func(n node) bool { return n.login != nil }) {
		problems.Add("url", "holds a login, which auth or the Authorization in headers would replace; keep one")
	}
	if len(nodes) > 0 && !reflect.ValueOf(cfg.TLS).IsZero() && !slices.ContainsFunc(nodes, func(n node) bool { return strings.HasPrefix(n.base, "https:") }) {
		problems.Add("tls", "is set, but no address uses TLS; begin the addresses with https://, or remove this setting")
	}
	// Requests are rare, so no connection is kept, and a Client needs no closing.
	transport, err := cfg.TLS.NewTransport(&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true})
	problems.Merge("tls", err)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return &Client{nodes: nodes, header: header, ignoreRules: cfg.IgnoreRules, http: &http.Client{
		Transport: transport,
		Timeout:   cmp.Or(time.Duration(cfg.RequestTimeout), defaultTimeout),
		// A redirect could carry the headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Schema returns the schema that a record names.
func (c *Client) Schema(ctx context.Context, id decode.SchemaID) (decode.Schema, error) {
	if id.IsGUID() {
		return c.schema(ctx, "/schemas/guids/"+id.String())
	}
	path := "/schemas/ids/" + id.String()
	if id.Subject != "" {
		// The subject is a guess. A registry may take it for a filter, or keep it from this login.
		schema, err := c.schema(ctx, path+"?subject="+url.QueryEscape(id.Subject))
		if !errors.Is(err, decode.ErrUnknownSchema) && !errors.Is(err, errForbidden) {
			return schema, err
		}
	}
	return c.schema(ctx, path)
}

// Version returns a version of a subject, even a soft-deleted one: old records still refer to it.
func (c *Client) Version(ctx context.Context, subject string, version int) (decode.Schema, error) {
	return c.schema(ctx, versionsPath(subject)+"/"+strconv.Itoa(version)+"?deleted=true")
}

// Latest returns the latest version of a subject.
func (c *Client) Latest(ctx context.Context, subject string) (decode.Schema, error) {
	return c.schema(ctx, versionsPath(subject)+"/latest")
}

func (c *Client) schema(ctx context.Context, path string) (decode.Schema, error) {
	var answer registered
	err := c.lookUp(ctx, path, func(body []byte) bool { return json.Unmarshal(body, &answer) == nil && answer.Text != "" })
	answer.qualifyReferences()
	if !c.ignoreRules {
		answer.Unreadable = answer.ruleForReaders()
	}
	return answer.Schema, err
}

// Subjects lists the subjects under which a schema is registered.
func (c *Client) Subjects(ctx context.Context, id int32) ([]string, error) {
	var subjects []string
	err := c.lookUp(ctx, fmt.Sprintf("/schemas/ids/%d/subjects?deleted=true", id), func(body []byte) bool {
		return json.Unmarshal(body, &subjects) == nil
	})
	return subjects, err
}

// Check reports whether a registry answers and accepts the login.
func (c *Client) Check(ctx context.Context) error {
	return c.do(ctx, checkRequest())
}

func checkRequest() request {
	return request{method: http.MethodGet, path: "/subjects?limit=1", read: func(body []byte) bool {
		return json.Unmarshal(body, new([]string)) == nil
	}}
}

// Register returns the id of an Avro schema under a subject, and adds the schema if it is new.
func (c *Client) Register(ctx context.Context, subject, avroSchema string) (id int, err error) {
	body, err := json.Marshal(decode.Schema{Text: avroSchema})
	if err != nil {
		return 0, err
	}
	var answer struct {
		ID int `json:"id"`
	}
	err = c.do(ctx, request{method: http.MethodPost, path: versionsPath(subject), body: body, read: func(body []byte) bool {
		return json.Unmarshal(body, &answer) == nil && answer.ID > 0
	}})
	if err != nil {
		return 0, fmt.Errorf("register a schema under %q: %w", subject, err)
	}
	return answer.ID, nil
}

func versionsPath(subject string) string {
	return "/subjects/" + url.PathEscape(subject) + "/versions"
}

func (c *Client) lookUp(ctx context.Context, path string, read func([]byte) bool) error {
	return c.do(ctx, request{method: http.MethodGet, path: path, read: read, isLookUp: true})
}

// do tries each node once, beginning with the one that answered last.
func (c *Client) do(ctx context.Context, r request) error {
	var failures error
	first := int(c.preferred.Load())
	for turn := range c.nodes {
		i := (first + turn) % len(c.nodes)
		err := c.ask(ctx, c.nodes[i], r)
		if err == nil || errors.Is(err, decode.ErrUnknownSchema) {
			c.preferred.Store(int64(i))
			return err
		}
		err = fmt.Errorf("%s: %w", c.nodes[i].base, err)
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		if failures = err; ctx.Err() != nil {
			break
		}
	}
	return failures
}
