package engine

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func TestEnginesAreNotChangedByACheckOfAccess(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, url string) {
		client, index := newClient(t, `"node": %q`, url), stacktest.NewIndex(t, url)
		for _, name := range []string{index.Name, index.Name + "-*"} {
			if access := must(client.CheckAccess(t.Context(), Need{Index: name})); access != (Access{Unsure: true}) {
				t.Errorf("%s: %+v", name, access)
			}
		}
		if found := index.Call(http.MethodGet, "*", ""); found.Raw != "{}" {
			t.Fatalf("the check created %s", found)
		}
		index.Call(http.MethodPut, "", "")
		if access := must(client.CheckAccess(t.Context(), Need{Index: index.Name})); access != (Access{Exists: true}) || index.Count() != 0 {
			t.Errorf("%+v, with %d documents", access, index.Count())
		}
		index.Call(http.MethodPut, "/_settings", `{"index.blocks.write": true}`)
		if _, err := client.CheckAccess(t.Context(), Need{Index: index.Name}); !strings.HasPrefix(fmt.Sprint(err), "cannot write to it (status 403 cluster_block") {
			t.Errorf("with a write block: %v", err)
		}
	})
}

func TestLackingPrivilegesAreNamed(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/_security/user/_has_privileges" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `{"has_all_requested":false,"index":{"a.b":{"view_index_metadata":true,"index":true,"delete":false,"create_index":false}}}`)
	})
	_, err := newClient(t, `"node": %q`, server.URL).CheckAccess(t.Context(), Need{Index: "a.b", Deletes: true})
	if !strings.Contains(fmt.Sprint(err), `lacks delete, create_index; grant that on "a.b"`) {
		t.Errorf("got %v", err)
	}
}
