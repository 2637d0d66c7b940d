package app

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
)

// Status is the result of one check.
type Status string

// Only StatusFailed stands in the bridge's way.
const (
	StatusOK      Status = "ok"
	StatusWarning Status = "warning"
	StatusFailed  Status = "failed"
)

// Finding is what Check learned about a server, a topic, the group or an index.
type Finding struct {
	Pipeline string `json:"pipeline,omitempty"`
	// Subject is a kind and a name, such as "topic orders".
	Subject string `json:"subject"`
	Status  Status `json:"status"`
	// Detail gives the cause and the remedy, unless all is well.
	Detail string `json:"detail"`
}

// finding is a failure if there is an error, and otherwise says what is well.
func finding(subject, well string, err error) Finding {
	if err != nil {
		return Finding{Subject: subject, Status: StatusFailed, Detail: err.Error()}
	}
	return Finding{Subject: subject, Status: StatusOK, Detail: well}
}

// Check connects to each server that Run would use, and finds out whether the logins may do what
// Run needs. It stores nothing, creates nothing and joins no group.
func (a *App) Check(ctx context.Context) []Finding {
	checks := []func(context.Context) []Finding{a.checkKafka, a.checkRegistry, a.checkEngine}
	return slices.Concat(inParallel(checks, func(check func(context.Context) []Finding) []Finding { return check(ctx) })...)
}

// inParallel returns the results in the order of the inputs.
func inParallel[In, Out any](inputs []In, work func(In) Out) []Out {
	const atOnce = 8
	results := make([]Out, len(inputs))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, input := range inputs {
		group.Go(func() error {
			results[i] = work(input)
			return nil
		})
	}
	_ = group.Wait() // No work returns an error.
	return results
}

func (a *App) checkRegistry(ctx context.Context) []Finding {
	config := a.config.file.Source.SchemaRegistry
	if config == nil {
		return nil
	}
	client, err := registry.New(*config)
	if err == nil {
		err = client.Check(ctx)
	}
	return []Finding{finding("schema registry", "accepts the login", err)}
}
