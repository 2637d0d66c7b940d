package bench

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// These stand for the sequence number of a document with a misfit, and of one whose number is
// negative, which is from a topic beside the measured one.
const (
	refused   = -2
	neighbour = -3
)

const misfitRefusal = `{"status":400,"error":{"type":"document_parsing_exception","reason":` +
	`"[1:120] failed to parse field [user.id] of type [long] in document with id 'a'. Preview of field's value: 'none'",` +
	`"caused_by":{"type":"illegal_argument_exception","reason":"For input string: \"none\""}}}`

// endpoint answers like an engine, stores nothing, and tells a ledger what arrived.
type endpoint struct {
	ledger  *ledger
	misfits bool
	buffers bodies
	indices sync.Map // name to the body that created it
}

func newEndpoint(l *ledger, routes map[string]http.Handler, misfits bool) http.Handler {
	e := &endpoint{ledger: l, misfits: misfits}
	mux := http.NewServeMux()
	mux.Handle("/", e)
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	return mux
}

// withShortReplies adds a filter_path to each request that has none; the first one counts.
func withShortReplies(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.RawQuery += "&filter_path=errors,items.*.status"
		next.ServeHTTP(w, r)
	})
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Elastic-Product", "Elasticsearch")
	index, below, _ := strings.Cut(r.URL.Path[1:], "/")
	created, exists := e.indices.Load(index)
	switch {
	case isBulk(r):
		e.buffers.read(w, r, func(body *bytes.Buffer) error { return e.bulk(w, r, body) })
	case r.Method == http.MethodHead && strings.Contains(index, ","):
		// The bridge asks whether the indices that it has created are all still there.
	case index == "":
		fmt.Fprint(w, `{"cluster_name":"bench","version":{"number":"8.19.7","build_flavor":"default"},"tagline":"You Know, for Search"}`)
	case r.Method == http.MethodPut:
		body, _ := io.ReadAll(r.Body)
		if below == "" {
			e.indices.Store(index, cmp.Or(string(body), "{}"))
		} else if exists {
			mapped := fmt.Sprint(created)
			for _, part := range []string{"properties.kebridge", "dynamic_templates"} {
				if value := gjson.GetBytes(body, part); value.Exists() {
					mapped, _ = sjson.SetRaw(mapped, "mappings."+part, value.Raw) // the path is valid
				}
			}
			e.indices.Store(index, mapped)
		}
		fmt.Fprint(w, `{"acknowledged":true}`)
	case exists:
		fmt.Fprintf(w, `{%q:%s}`, index, created)
	default:
		refuse(w, http.StatusNotFound, "index_not_found_exception", "no such index ["+index+"]")
	}
}

func refuse(w http.ResponseWriter, status int, kind, reason string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"type":%q,"reason":%q},"status":%d}`, kind, reason, status)
}

// bulk reads a request from buffer, and then builds the reply in it.
func (e *endpoint) bulk(w http.ResponseWriter, r *http.Request, buffer *bytes.Buffer) error {
	seqs, action, err := readBulk(buffer.Bytes(), e.misfits)
	if err != nil {
		return err
	}
	e.ledger.record(seqs, time.Now())
	buffer.Reset()
	writeReply(buffer, r.URL.Query().Get("filter_path"), action, seqs)
	w.Header().Set("Content-Length", strconv.Itoa(buffer.Len()))
	_, _ = buffer.WriteTo(w) // The shipper may have been stopped.
	return nil
}

// readBulk returns the sequence number of each document, and the action of the first.
func readBulk(body []byte, misfits bool) (seqs []int, action string, err error) {
	for name := range gjson.ParseBytes(body[:bytes.IndexByte(body, '\n')+1]).ForEach {
		action = name.Str
	}
	for len(body) > 0 {
		_, rest, _ := bytes.Cut(body, []byte{'\n'})
		source, rest, complete := bytes.Cut(rest, []byte{'\n'})
		if !complete {
			return nil, "", errors.New("the bulk request must be pairs of lines, each ending in a newline")
		}
		seq := sequenceNumber(source)
		if misfits && bytes.Contains(source, []byte(misfit)) {
			seq = refused
		}
		seqs, body = append(seqs, seq), rest
	}
	return seqs, action, nil
}

// sequenceNumber returns the value of "seq", or -1. It does not parse the document, since the
// endpoint shares its cores with the shipper.
func sequenceNumber(source []byte) int {
	_, value, _ := bytes.Cut(source, []byte(`"seq":`))
	if bytes.HasPrefix(value, []byte{'-'}) {
		return neighbour
	}
	seq := -1
	for _, c := range bytes.TrimLeft(value, `" `) {
		if c < '0' || c > '9' {
			break
		}
		seq = max(seq, 0)*10 + int(c-'0')
	}
	return seq
}

// writeReply writes an engine's reply to a request, with the members that filter selects.
func writeReply(out *bytes.Buffer, filter, action string, seqs []int) {
	selected := func(parent string, members ...string) []string {
		return slices.DeleteFunc(members, func(member string) bool {
			return !selects(filter, parent+strings.Split(member, `"`)[1])
		})
	}
	top := selected("", `"errors":`+strconv.FormatBool(slices.Contains(seqs, refused)), `"took":3`)
	item := selected("items."+action+".", `"_index":"bench"`, `"_id":"Zk3tVJcB8mQx1pLr0aYe"`, `"_version":1`, `"result":"created"`,
		`"_shards":{"total":2,"successful":1,"failed":0}`, `"_seq_no":123456`, `"_primary_term":1`, `"status":201`)
	if len(item) == 0 {
		fmt.Fprintf(out, "{%s}", strings.Join(top, ","))
		return
	}
	out.WriteString("{" + strings.Join(append(top, `"items":[`), ","))
	answer := fmt.Sprintf("{%q:{%s}}", action, strings.Join(item, ","))
	for i, seq := range seqs {
		if i > 0 {
			out.WriteByte(',')
		}
		if seq == refused {
			fmt.Fprintf(out, "{%q:%s}", action, misfitRefusal)
		} else {
			out.WriteString(answer)
		}
	}
	out.WriteString("]}")
}

// selects reports whether a filter_path keeps the member at a dotted path.
func selects(filter, member string) bool {
	if filter == "" {
		return true
	}
	for pattern := range strings.SplitSeq(filter, ",") {
		for _, glob := range []string{pattern, pattern + ".*"} {
			if matched, _ := path.Match(glob, member); matched {
				return true
			}
		}
	}
	return false
}
