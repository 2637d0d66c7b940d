package engine

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Raw is a request that esapi lacks. Path is already escaped, and a Body is JSON.
type Raw struct {
	Method, Path string
	Query        url.Values
	Body         []byte
}

// Do implements esapi.Request.
func (r Raw) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, "/"+strings.TrimLeft(r.Path, "/"), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	if len(r.Query) > 0 {
		request.URL.RawQuery = r.Query.Encode()
	}
	if len(r.Body) > 0 {
		request.Header.Set("Content-Type", "application/json")
	} else {
		request.GetBody = nil
	}
	response, err := transport.Perform(request) //nolint:bodyclose // The caller gets the body.
	if err != nil {
		return nil, err
	}
	return &esapi.Response{StatusCode: response.StatusCode, Header: response.Header, Body: response.Body}, nil
}
