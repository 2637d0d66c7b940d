package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/transport"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

const (
	mediaType = "application/vnd.schemaregistry.v1+json"
	maxAnswer = 32 << 20

	checkURL = "check the address and path in sourceConfig.schemaRegistry"
)

// The registry's codes for what it does not have.
const (
	codeNoSubject = 40401
	codeNoVersion = 40402
	codeNoSchema  = 40403
)

var errForbidden = errors.New("HTTP 403, the login lacks a permission: grant it access to the subject in the registry")

type request struct {
	method, path string
	body         []byte
	// read takes a successful answer, and reports whether it is one that a registry gives.
	read func(body []byte) bool
	// isLookUp is set when "not found" is an answer and not a failure.
	isLookUp bool
}

// ask sends a request to one node. Its errors never quote the answer, which may echo a header.
func (c *Client) ask(ctx context.Context, n node, r request) error {
	status, body, err := c.send(ctx, n, r)
	switch {
	case err != nil:
		return err
	case status == http.StatusOK && r.read(body):
		return nil
	case r.isLookUp && (status == http.StatusNotFound || status == http.StatusBadRequest || status == http.StatusUnprocessableEntity):
		switch gjson.GetBytes(body, "error_code").Int() {
		case codeNoSubject, codeNoVersion, codeNoSchema:
			return decode.ErrUnknownSchema
		}
		// A registry too old for GUIDs answers so, but so does a wrong address, which must cost no record.
		if err := c.ask(ctx, n, checkRequest()); err != nil {
			return err
		}
		return decode.ErrUnknownSchema
	case status == http.StatusForbidden:
		return errForbidden
	default:
		return fmt.Errorf("HTTP %d, %s", status, explainStatus(status))
	}
}

func (c *Client) send(ctx context.Context, n node, r request) (status int, body []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, r.method, n.base+r.path, bytes.NewReader(r.body))
	if err != nil {
		return 0, nil, err
	}
	req.Header = c.header.Clone()
	if r.body != nil {
		req.Header.Set("Content-Type", mediaType)
	}
	if n.login != nil {
		password, _ := n.login.Password()
		req.SetBasicAuth(n.login.Username(), password)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return 0, nil, errors.New(transport.Explain(err))
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswer)); err != nil {
		return 0, nil, fmt.Errorf("read the answer: %w", err)
	}
	return resp.StatusCode, body, nil
}

func explainStatus(status int) string {
	switch {
	case status == http.StatusUnauthorized:
		return "the login is missing or wrong: check sourceConfig.schemaRegistry.auth"
	case status == http.StatusConflict:
		return "the schema is incompatible with the subject's earlier versions: use another subject, or relax its compatibility"
	case status == http.StatusUnprocessableEntity:
		return "the registry refuses the schema: check that the subject is not read-only"
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return "the registry is overloaded or failing: see its log"
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return "a redirect, which is not followed: " + checkURL
	default:
		return "which is not the answer of a Schema Registry: " + checkURL
	}
}
