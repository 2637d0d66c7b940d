package pipeline

import (
	"context"

	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Sink stores items.
type Sink interface {
	// Open prepares the target, and waits for it if need be. Nothing is read before it returns.
	// Once it has succeeded, it is not called again.
	Open(ctx context.Context) error
	// Write makes one attempt, in the order given, and sets each item's Result. An item left
	// without one is sent again. Write is called concurrently, and must not keep the items.
	Write(ctx context.Context, items []*Item)
}

// Item is one write on its way to a Sink.
type Item struct {
	// Document has its index, id and action filled in.
	transform.Document
	Record *Record
	// Script, if not nil, is run by an update in place of a merge.
	Script *Script
	// Unchanged has the dotted paths of the fields that Body lacks because a database change left them
	// as they were. They are to keep their stored values.
	Unchanged []string
	// Failure says why the item is a dead letter. It is nil for any other item.
	Failure *Cause
	Result  Result
	// Memo is the Sink's own, and is kept between its attempts. Memo and Result are all that a Sink may change.
	Memo any
}

// Script is an update script. It reads the item's body as params.doc.
type Script struct {
	Source string
	// Params is the text of a JSON object, or empty.
	Params string
}

// Result is a verdict and, unless the item was stored, its cause.
type Result struct {
	Verdict Verdict
	Cause   *Cause
}

// Verdict is a Sink's answer for one item.
type Verdict uint8

// The verdicts.
const (
	// Pressure has the item sent again after a delay, and makes the pipeline send less for a while.
	Pressure Verdict = iota
	// Stored means that the write took effect, or needed not to.
	Stored
	// Rescued is Stored, with some of the body moved aside.
	Rescued
	// Resend has the item sent again at once. The Sink must bound how often it asks for this.
	Resend
	// Blocked has the item sent again until an operator has removed the cause.
	Blocked
	// Rejected means that this item will never be accepted.
	Rejected
)

// IsStored reports whether the item needs no further attempt, and is no failure.
func (v Verdict) IsStored() bool { return v == Stored || v == Rescued }
