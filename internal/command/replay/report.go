package replay

import (
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/setaside"
)

// Report counts dead letters, or rescued documents. In a dry run, Stored counts those that would be sent.
type Report struct {
	DryRun   bool  `json:"dryRun"`
	Selected int64 `json:"selected"`
	Stored   int64 `json:"stored"`
	// Rescued counts those that are stored as rescued documents now.
	Rescued    int64 `json:"rescued"`
	Dropped    int64 `json:"dropped"`
	Superseded int64 `json:"superseded"`
	// Failed counts those that failed again, and Held those that it was not safe or possible to send.
	Failed int64 `json:"failed"`
	Held   int64 `json:"held"`
	// Remaining splits by reason those that a later replay finds again, the commonest first.
	Remaining recovery.Reasons `json:"remaining"`
}

// outcome is what became of an entry.
type outcome uint8

const (
	dropped outcome = iota
	superseded
	placed
	rescued
	failed
	held
)

// add counts an entry. It has a reason if it stays.
func (r *Report) add(e *setaside.Entry, o outcome, reason string) {
	r.Selected++
	*[...]*int64{&r.Dropped, &r.Superseded, &r.Stored, &r.Rescued, &r.Failed, &r.Held}[o]++
	if reason != "" {
		r.Remaining.Add(reason, e.Position)
	}
}
