package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

const (
	clusterDataNodes = 2
	seedHosts        = "discovery.seed_hosts"
)

// EngineCluster is a master and two data nodes, each of which can be paused, killed and restarted
// alone. The master holds no shard, so its URL answers while a data node does not.
type EngineCluster struct {
	Master *Engine
	Data   []*Engine
}

// StartEngineCluster gives every node the options, and returns when all have joined. A node's heap is
// 512m unless they say otherwise.
func StartEngineCluster(ctx context.Context, name string, options EngineOptions) (*EngineCluster, error) {
	release, err := distributionNamed(name)
	if err != nil {
		return nil, err
	}
	seed, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	master := "master"
	if release.product == opensearch {
		master = "cluster_manager"
	}
	c := &EngineCluster{Data: make([]*Engine, clusterDataNodes)}
	group, ctx := errgroup.WithContext(ctx)
	start := func(node **Engine, settings map[string]string) {
		settings[seedHosts] = seed
		maps.Copy(settings, options.Settings)
		options := options
		options.Heap, options.Settings = cmp.Or(options.Heap, "512m"), settings
		group.Go(func() (err error) {
			*node, err = StartEngine(ctx, name, options)
			return err
		})
	}
	start(&c.Master, map[string]string{
		"node.name": master, "node.roles": "[" + master + "]", "cluster.initial_" + master + "_nodes": master,
		"transport.port": strings.TrimPrefix(seed, loopback+":"),
	})
	for i := range c.Data {
		start(&c.Data[i], map[string]string{"node.name": fmt.Sprint("data-", i+1), "node.roles": "[data, ingest]"})
	}
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Primary returns the data node that holds the primary of an index's first shard.
func (c *EngineCluster) Primary(ctx context.Context, index string) (*Engine, error) {
	holders, err := c.Primaries(ctx, index)
	return holders[index], err
}

// Primaries is Primary for each index behind a name, such as an alias.
func (c *EngineCluster) Primaries(ctx context.Context, name string) (map[string]*Engine, error) {
	_, state, err := client.Request(ctx, http.MethodGet, c.Master.URL+"/_cluster/state/nodes,routing_table/"+name, "")
	nodes, holders := state.Get("nodes").Map(), map[string]*Engine{}
	for index, table := range state.Get("routing_table.indices").Map() {
		holder := nodes[table.Get("shards.0.#(primary==true).node").Str].Get("name").Str
		i := slices.IndexFunc(c.Data, func(node *Engine) bool { return node.NodeName() == holder })
		if i < 0 {
			return nil, fmt.Errorf("no node holds the primary of %s", index)
		}
		holders[index] = c.Data[i]
	}
	if len(holders) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("there is no index %s", name))
	}
	return holders, nil
}

// NodeName returns the name by which a cluster knows the node.
func (e *Engine) NodeName() string { return e.options.Settings["node.name"] }

// AwaitGreen returns once every node has joined and every replica is in place.
func (c *EngineCluster) AwaitGreen(ctx context.Context) error {
	return c.Master.await(ctx, func(ctx context.Context) error {
		url := fmt.Sprintf("%s/_cluster/health?wait_for_status=green&wait_for_nodes=%d&timeout=1s", c.Master.URL, len(c.Data)+1)
		status, health, err := client.Request(ctx, http.MethodGet, url, "")
		if err == nil && status != http.StatusOK {
			return fmt.Errorf("cluster health: %s", health.Raw)
		}
		return err
	})
}

// Close kills the nodes and deletes their data.
func (c *EngineCluster) Close() error {
	return (&Stack{Engines: append([]*Engine{c.Master}, c.Data...)}).Close()
}
