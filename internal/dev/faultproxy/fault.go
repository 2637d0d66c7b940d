package faultproxy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tidwall/sjson"
)

// Rule decides what happens to a bulk request. It is called concurrently, and may block.
type Rule func(Bulk) Fault

// Fault is what goes wrong with one request. The zero value passes it on. The fields apply in
// their order here, so they combine.
type Fault struct {
	// Delay holds the request back.
	Delay time.Duration
	// Hold holds the request back until the channel is closed. It is forwarded even if the
	// client has left by then, as a late request would be.
	Hold <-chan struct{}
	// Hang neither forwards nor answers, until the client leaves.
	Hang bool
	// DropBefore closes the connection without forwarding.
	DropBefore bool
	// Refuse answers in place of the engine.
	Refuse *Reply
	// RefuseItems refuses the items at these positions. The others are forwarded.
	RefuseItems map[int]Refusal
	// Landed is told the engine's answer to what was forwarded, even if the client has left.
	Landed func(Reply)
	// DropAfter closes the connection once the engine has the documents.
	DropAfter bool
	// Rewrite changes the reply's body; see Truncate, Garble and OmitLastItem.
	Rewrite func(body []byte) []byte
}

// Reply is a whole HTTP answer.
type Reply struct {
	Status int
	Body   string
}

// Refusal is an error as an engine words it.
type Refusal struct {
	Status int    `json:"-"`
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

// Overloaded is an engine's answer when its write queue is full.
func Overloaded() Refusal {
	return Refusal{http.StatusTooManyRequests, "es_rejected_execution_exception", "rejected execution of coordinating operation"}
}

// Reply returns the refusal as the answer to a whole request.
func (r Refusal) Reply() *Reply {
	return &Reply{r.Status, fmt.Sprintf(`{"error":%s,"status":%d}`, r.json(), r.Status)}
}

func (r Refusal) json() []byte {
	text, _ := json.Marshal(r) // Two strings always encode.
	return text
}

// Always gives every bulk request the same fault.
func Always(fault Fault) Rule {
	return func(Bulk) Fault { return fault }
}

// First applies rule to the first n bulk requests that it sees, and passes the rest.
func First(n int, rule Rule) Rule {
	var seen atomic.Int64
	return func(bulk Bulk) Fault {
		if seen.Add(1) > int64(n) {
			return Fault{}
		}
		return rule(bulk)
	}
}

// RefuseItems refuses every item that matches.
func RefuseItems(refusal Refusal, matches func(Item) bool) Rule {
	return func(bulk Bulk) Fault {
		refused := map[int]Refusal{}
		for i, item := range bulk.Items {
			if matches(item) {
				refused[i] = refusal
			}
		}
		return Fault{RefuseItems: refused}
	}
}

// LimitSize answers 413, with no body as an engine does, to a request of more than limit bytes.
func LimitSize(limit int) Rule {
	return func(bulk Bulk) Fault {
		if bulk.Size > limit {
			return Fault{Refuse: &Reply{Status: http.StatusRequestEntityTooLarge}}
		}
		return Fault{}
	}
}

// Truncate keeps the first half of a reply.
func Truncate(body []byte) []byte { return body[:len(body)/2] }

// Garble replaces a reply with a page such as a load balancer sends.
func Garble([]byte) []byte { return []byte("<html><body>Welcome</body></html>") }

// OmitLastItem leaves a valid reply that is one item short.
func OmitLastItem(body []byte) []byte {
	short, err := sjson.DeleteBytes(body, "items.-1")
	if err != nil {
		return body
	}
	return short
}
