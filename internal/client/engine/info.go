package engine

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// The values of Info.Distribution.
const (
	Elasticsearch = "elasticsearch"
	OpenSearch    = "opensearch"
)

// Info says which engine answers.
type Info struct{ Distribution, Version string }

// Info asks a node what it is. A refusal is an *Error; a login needs the monitor privilege for this call.
func (c *Client) Info(ctx context.Context) (Info, error) {
	reply, err := c.Call(ctx, esapi.InfoRequest{})
	if StatusOf(err) == http.StatusMethodNotAllowed {
		return c.nodeInfo(ctx)
	}
	if err != nil {
		return Info{}, err
	}
	version := reply.Get("version")
	info := Info{Distribution: Elasticsearch, Version: version.Get("number").Str}
	if info.Version == "" {
		return Info{}, c.notAnEngine()
	}
	// When OpenSearch poses as 7.10.2 for old clients, only its tagline gives it away.
	if version.Get("distribution").Str == OpenSearch || strings.Contains(reply.Get("tagline").Str, "OpenSearch") {
		info.Distribution = OpenSearch
	}
	return info, nil
}

// nodeInfo serves the minimal distribution of Elasticsearch, which lacks the module that answers GET /.
func (c *Client) nodeInfo(ctx context.Context) (Info, error) {
	reply, err := c.Call(ctx, esapi.NodesInfoRequest{NodeID: []string{"_local"}, FilterPath: []string{"nodes.*.version"}})
	if err != nil {
		return Info{}, err
	}
	version := reply.Get("nodes.*.version").Str
	if version == "" {
		return Info{}, c.notAnEngine()
	}
	return Info{Distribution: Elasticsearch, Version: version}, nil
}

func (c *Client) notAnEngine() error {
	return fmt.Errorf("%s answers, but not as Elasticsearch or OpenSearch; check the port (usually 9200) and the path", c)
}
