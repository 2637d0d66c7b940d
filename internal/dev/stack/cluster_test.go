package stack_test

import (
	"net/http"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func TestEngineClusterOutlivesAPrimary(t *testing.T) {
	stacktest.NeedServers(t)
	t.Parallel()
	cluster, err := stack.StartEngineCluster(t.Context(), stack.DefaultEngine, stack.EngineOptions{})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	index := stacktest.NewIndex(t, cluster.Master.URL)
	index.Call(http.MethodPut, "/_doc/1", `{}`)
	must(t, cluster.AwaitGreen(t.Context()))
	first, err := cluster.Primary(t.Context(), index.Name)
	must(t, err)

	first.Kill()
	index.Call(http.MethodPut, "/_doc/2", `{}`)
	index.WaitCount(2)
	if second, err := cluster.Primary(t.Context(), index.Name); err != nil || second == first {
		t.Errorf("the primary has not moved: %v", err)
	}
}
