package client

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// Request sends JSON, or nothing if body is empty, and returns the reply whatever its status.
// Credentials in url become basic authentication.
func Request(ctx context.Context, method, url, body string) (status int, reply gjson.Result, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, reply, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, reply, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, gjson.ParseBytes(text), err
}
