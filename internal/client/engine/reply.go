package engine

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// Reply is a complete answer.
type Reply struct {
	Status int
	Body   []byte
}

// Err is nil for a 2xx status, and otherwise an *Error.
func (r Reply) Err() error {
	if r.Status/100 == 2 {
		return nil
	}
	// A proxy's page is not quoted, as it may echo the request's headers. Nor is more than the first
	// line of a message from AWS, which goes on to quote the session token.
	body := gjson.ParseBytes(r.Body)
	refusal := ParseError(r.Status, body.Get("error"))
	if refusal.Type == "" && refusal.Reason == "" {
		message, _, _ := strings.Cut(cmp.Or(body.Get("message").Str, body.Get("Message").Str), "\n")
		refusal.Reason = cmp.Or(message, http.StatusText(r.Status))
		if r.Status/100 == 3 {
			refusal.Reason += "; redirects are not followed, so set sinkConfig.node to the final address"
		}
	}
	return refusal
}

// unavailable reports whether the answer says that the node, or the one behind a proxy, is not serving.
func (r Reply) unavailable() bool {
	return r.Status == http.StatusBadGateway || r.Status == http.StatusServiceUnavailable || r.Status == http.StatusGatewayTimeout
}

// Error is a refusal of a request, or of one item in a bulk.
type Error struct {
	Status int
	// Type is empty when the answer is not an engine's error.
	Type string
	// Reason joins the chain of causes. It may quote a document's values.
	Reason string
}

func (e *Error) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("status %d %s", e.Status, e.Type))
	if e.Reason == "" {
		return text
	}
	return text + ": " + e.Reason
}

// Overloaded reports whether the engine asks for less.
func (e *Error) Overloaded() bool { return e.Status == http.StatusTooManyRequests }

// Denied reports whether the login is at fault.
func (e *Error) Denied() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden && e.Type != "cluster_block_exception"
}

// StatusOf returns the status of a refusal, and 0 for any other error or none.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// ParseError reads the value of an "error" key.
func ParseError(status int, errorObject gjson.Result) *Error {
	if !errorObject.IsObject() {
		return &Error{Status: status, Reason: errorObject.Str}
	}
	const maxCauses = 16
	var reasons []string
	for cause, depth := errorObject, 0; cause.IsObject() && depth < maxCauses; cause, depth = cause.Get("caused_by"), depth+1 {
		if reason := cause.Get("reason").Str; reason != "" && (len(reasons) == 0 || !strings.Contains(reasons[len(reasons)-1], reason)) {
			reasons = append(reasons, reason)
		}
	}
	return &Error{Status: status, Type: errorObject.Get("type").Str, Reason: strings.Join(reasons, ": ")}
}
