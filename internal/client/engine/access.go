package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Need is what will be done to an index, beyond looking at it and indexing into it.
type Need struct {
	// Index is a name, or a pattern with * for names that are not known yet.
	Index   string
	Deletes bool
	// Alias is set for a name that is created as a write alias.
	Alias bool
}

// Access is what CheckAccess found when nothing is in the way.
type Access struct {
	Exists bool
	// Unsure is set where the right to write could not be checked.
	Unsure bool
}

// CheckAccess reports whether the login may write to an index, and create it if it is missing. It changes nothing.
func (c *Client) CheckAccess(ctx context.Context, need Need) (Access, error) {
	var access Access
	pattern := strings.Contains(need.Index, "*")
	privileges := []string{"view_index_metadata", "index"}
	if need.Deletes {
		privileges = append(privileges, "delete")
	}
	var lookErr error
	if !pattern {
		_, lookErr = c.Call(ctx, esapi.IndicesGetRequest{Index: []string{url.PathEscape(need.Index)}, FilterPath: []string{"none"}})
		if access.Exists = lookErr == nil; StatusOf(lookErr) == http.StatusNotFound {
			lookErr = nil
		}
	}
	if !access.Exists && lookErr == nil {
		privileges = append(privileges, "create_index")
		if need.Alias {
			privileges = append(privileges, "manage")
		}
	}
	lacking, asked := c.lackingPrivileges(ctx, need.Index, privileges)
	switch {
	case len(lacking) > 0:
		return access, fmt.Errorf("missing permission: this login lacks %s; grant that on %q in its role or API key", strings.Join(lacking, ", "), need.Index)
	case lookErr != nil || asked:
		return access, denied("look at it", lookErr)
	case access.Exists:
		return access, denied("write to it", c.tryWrite(ctx, need.Index))
	default:
		access.Unsure = true
		return access, denied("create it", c.tryCreate(ctx, strings.ReplaceAll(need.Index, "*", "0")))
	}
}

func denied(action string, err error) error {
	refusal, refused := errors.AsType[*Error](err)
	switch {
	case err == nil:
		return nil
	case refused && refusal.Status == http.StatusForbidden && refusal.Type != "cluster_block_exception":
		return fmt.Errorf("missing permission: this login may not %s (%w); grant that in its role or access policy", action, err)
	default:
		return fmt.Errorf("cannot %s (%w); check the state of the index and the cluster", action, err)
	}
}

// lackingPrivileges asks Elasticsearch's security module. asked is false where there is none.
func (c *Client) lackingPrivileges(ctx context.Context, index string, privileges []string) (lacking []string, asked bool) {
	question, _ := json.Marshal(map[string][]map[string][]string{"index": {{"names": {index}, "privileges": privileges}}}) // Text always encodes.
	reply, err := c.Call(ctx, Raw{Method: http.MethodPost, Path: "/_security/user/_has_privileges", Body: question})
	answer := reply.Get("index.*")
	if err != nil || !answer.IsObject() {
		return nil, false
	}
	for _, privilege := range privileges {
		if !answer.Get(privilege).Bool() {
			lacking = append(lacking, privilege)
		}
	}
	return lacking, true
}

// tryWrite sends a write whose condition no document meets, so a login that may write gets a conflict.
func (c *Client) tryWrite(ctx context.Context, index string) error {
	const impossible = `{"index":{"_id":"kebridge-access-check","pipeline":"_none","if_seq_no":9007199254740991,"if_primary_term":9007199254740991}}` + "\n{}\n"
	reply, err := c.Call(ctx, esapi.BulkRequest{Index: url.PathEscape(index), Body: strings.NewReader(impossible)})
	if err != nil {
		return unlessInvalid(err)
	}
	item := reply.Get("items.0.index")
	if status := int(item.Get("status").Int()); status >= http.StatusBadRequest && status != http.StatusConflict {
		return unlessInvalid(ParseError(status, item.Get("error")))
	}
	return nil
}

// tryCreate asks for an index with no shards, which a login that may create one is told is invalid.
func (c *Client) tryCreate(ctx context.Context, index string) error {
	_, err := c.Call(ctx, esapi.IndicesCreateRequest{Index: url.PathEscape(index), Body: strings.NewReader(`{"settings":{"index.number_of_shards":0}}`)})
	return unlessInvalid(err)
}

func unlessInvalid(err error) error {
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status == http.StatusBadRequest && refusal.Type != "index_closed_exception" {
		return nil
	}
	return err
}
