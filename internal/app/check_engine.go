package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/stored"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
)

func (a *App) checkEngine(ctx context.Context) []Finding {
	if a.opts.Sink != nil {
		return nil
	}
	client, err := engine.NewClient(a.config.file.Sink.Connection)
	if err != nil {
		return []Finding{finding("engine", "", err)}
	}
	defer client.Close()
	nodes := client.Nodes()
	findings := inParallel(nodes, func(node *engine.Client) Finding { return a.checkNode(ctx, node) })
	working := slices.IndexFunc(findings, func(f Finding) bool { return f.Status == StatusOK })
	if working < 0 {
		return findings
	}
	return slices.Concat(findings, a.checkDefinitions(ctx),
		inParallel(a.indexNeeds(), func(need engine.Need) Finding { return checkIndex(ctx, nodes[working], need) }),
		inParallel(a.config.fixedPipelines(), func(name string) Finding { return checkPipeline(ctx, nodes[working], name) }))
}

func (a *App) checkDefinitions(ctx context.Context) (findings []Finding) {
	sink, err := a.newSink()
	if err != nil {
		return []Finding{finding("engine", "", err)}
	}
	defer sink.Close()
	for _, mistake := range sink.Rehearse(ctx) {
		findings = append(findings, finding("sinkConfig", "", mistake))
	}
	return findings
}

func (a *App) checkNode(ctx context.Context, node *engine.Client) Finding {
	info, err := node.Info(ctx)
	refusal, refused := errors.AsType[*engine.Error](err)
	switch {
	case !refused:
		return finding("engine", fmt.Sprintf("%s is %s %s", node, info.Distribution, info.Version), err)
	// Writing needs no permission to ask for the version, and Amazon's Serverless has no such call.
	case refusal.Status == http.StatusForbidden, refusal.Status == http.StatusNotFound && a.config.file.Sink.AWS != nil:
		return finding("engine", fmt.Sprintf("%s answers, but does not tell this login its version", node), nil)
	case refusal.Status == http.StatusUnauthorized:
		return finding("engine", "", fmt.Errorf("%s: the login was refused (%w); check the user and password, API key or token in sinkConfig.auth", node, err))
	case refusal.Status == http.StatusProxyAuthRequired:
		return finding("engine", "", fmt.Errorf("%s: the proxy wants a login; put it in the URL in sinkConfig.proxy", node))
	default:
		return finding("engine", "", fmt.Errorf("%s: %w; check the address's scheme, port and path, and the cluster's health", node, err))
	}
}

// indexNeeds lists every index that is known to be written, dead letters included.
func (a *App) indexNeeds() []engine.Need {
	sink := &a.config.file.Sink
	var needs []engine.Need
	for _, index := range a.indices {
		name, _ := indexname.Parse(index.Name) // New has checked it.
		needs = append(needs, engine.Need{
			Index:   name.Pattern(),
			Deletes: sink.Tombstones == "delete" || sink.DeleteIf != nil || a.config.file.Transform.Filters.Deletes(),
			Alias:   slices.ContainsFunc(sink.WriteAliases, func(alias string) bool { return indexname.Canonical(alias) == index.Name }),
		})
	}
	if letters := a.config.deadLetterIndex(); letters != "" && sink.OnReject != onRejectHalt {
		needs = append(needs, engine.Need{Index: letters})
	}
	return needs
}

func checkIndex(ctx context.Context, client *engine.Client, need engine.Need) Finding {
	access, err := client.CheckAccess(ctx, need)
	well := "may be created and written"
	switch {
	case access.Exists:
		well = "exists, and may be written"
	case access.Unsure:
		well = "may be created; the right to write shows only once it exists"
	}
	return finding("index "+need.Index, well, err)
}

// fixedPipelines lists the ingest pipelines whose names do not depend on the message.
func (c *Config) fixedPipelines() (names []string) {
	for _, template := range c.ingestPipelines() {
		if name := template.String(); len(template.Literals()) == 1 && stored.IsPipeline(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func checkPipeline(ctx context.Context, client *engine.Client, name string) Finding {
	subject := "pipeline " + name
	found, err := client.Call(ctx, engine.Raw{Method: http.MethodGet, Path: "/_ingest/pipeline/" + url.PathEscape(name)})
	switch status := engine.StatusOf(err); {
	case status == http.StatusForbidden: // writing through a pipeline needs no right to read it
		return Finding{Subject: subject, Status: StatusWarning, Detail: "this login may not look it up; make sure that it exists, or grant the cluster's read_pipeline"}
	// The engine takes the name for a pattern here, but not in a write.
	case status == http.StatusNotFound, err == nil && !found.Get(gjson.Escape(name)).Exists():
		err = errors.New("does not exist, so writes would wait for it; create it, or correct the pipeline setting")
	}
	return finding(subject, "exists", err)
}
