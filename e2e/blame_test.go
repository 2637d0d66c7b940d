package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// behind returns the scene's config with a stand-in before the engine, which answers the requests that it returns a status for.
func (s *scene) behind(answer func(r *http.Request, body string) (status int, kind, reason string)) string {
	target, _ := url.Parse(s.proxy.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		if status, kind, reason := answer(r, string(body)); status != 0 {
			http.Error(w, fmt.Sprintf(`{"error":{"type":%q,"reason":%q},"status":%d}`, kind, reason, status), status)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(front.Close)
	return strings.Replace(s.config(), s.proxy.URL, front.URL, 1)
}

func TestARefusalThatEveryDocumentGetsIsWaitedOut(t *testing.T) {
	t.Parallel()
	refusal := faultproxy.Refusal{Status: 400, Type: "illegal_argument_exception", Reason: "this feature is switched off"}
	for name, rule := range map[string]faultproxy.Rule{
		"requests": faultproxy.Always(faultproxy.Fault{Refuse: refusal.Reply()}),
		"items":    faultproxy.RefuseItems(refusal, func(faultproxy.Item) bool { return true }),
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 1)
			s.proxy.SetRule(rule)
			s.topic.ProduceValues(numbered(0, 50)...)
			s.run().WaitLog("no document is to blame")
			s.proxy.SetRule(nil)
			s.topic.WaitCommitted(s.group)
			if s.wantCounts(50, 0); s.rescuedCount() != 0 {
				t.Error("good documents were rescued")
			}
		})
	}
}

func TestAVagueRefusalOfOneDocumentIsThatDocuments(t *testing.T) {
	s := newScene(t, 1)
	refusal := faultproxy.Refusal{Status: 400, Type: "illegal_argument_exception", Reason: "not this one"}
	s.proxy.SetRule(faultproxy.RefuseItems(refusal, func(item faultproxy.Item) bool {
		return item.Index == s.index.Name && strings.Contains(item.Source, "poison")
	}))
	s.topic.ProduceValues(`{"a":"poison"}`)
	s.drain()
	s.wantCounts(0, 1)
}

func TestAnAppendOnlyIndexIsAnOperatorsProblem(t *testing.T) {
	s := newSceneOn(t, fullEngine(t), 1)
	s.index.Call(http.MethodPut, "", `{"settings":{"index.append_only.enabled":true}}`)
	s.topic.ProduceValues(numbered(0, 5)...)
	s.run().WaitLog("no document is to blame")
	s.wantCounts(0, 0)
}

func TestADocumentOfTooManyValuesIsSetAside(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"bulk":{"maxDocumentValues":1000}`
	s.topic.ProduceValues(`{"a":[`+strings.Repeat(`"a",`, 998)+`"a"]}`, `{"a":[`+strings.Repeat(`"a",`, 999)+`"a"]}`)
	s.drain()
	if s.wantCounts(1, 1); !strings.Contains(onlyDocument(t, s.letters).Raw, "maxDocumentValues") {
		t.Error("the letter does not name the setting")
	}
}

func TestAServerlessEngineGetsNoSettingThatItRefuses(t *testing.T) {
	s := newScene(t, 1)
	s.rollingAs("writeAliases")
	s.sink += `,"documentId":"key",` + s.defineCode()
	config := s.behind(func(r *http.Request, body string) (int, string, string) {
		for _, setting := range []string{"number_of_shards", "auto_expand_replicas", "gc_deletes"} {
			if r.Method == http.MethodPut && strings.Contains(body, setting) {
				return 400, "illegal_argument_exception", "Settings [index." + setting + "] are not available when running in serverless mode"
			}
		}
		if r.URL.Path == "/_template" {
			return 410, "api_not_available_exception", "Request for uri [/_template] with method [GET] exists but is not available when running in serverless mode"
		}
		return 0, "", ""
	})
	wantSuccess(t, config, "validate", "--connect")
	s.produceKeyed(`a {"code":1}`, `b text`)
	stacktest.Run(t, config)
	s.topic.WaitCommitted(s.group)
	s.wantCounts(1, 1)
	wantCodeMapped(t, s.index.Engine, s.index.Name)
}

func TestARescueThatTheLoginMayNotMapIsADeadLetter(t *testing.T) {
	s := newScene(t, 1)
	s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	s.topic.ProduceValues(`{"n":"none"}`)
	stacktest.Run(t, s.behind(func(r *http.Request, _ string) (int, string, string) {
		if strings.HasSuffix(r.URL.Path, "/_mapping") {
			return 403, "security_exception", "no permissions for [indices:admin/mapping/put] and User [name=bridge]"
		}
		return 0, "", ""
	}))
	s.topic.WaitCommitted(s.group)
	s.wantCounts(0, 1)
}

func TestEnginesValidateFindsADefinitionThatWouldStopARun(t *testing.T) {
	t.Parallel()
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newSceneOn(t, engine, 1)
		for sink, want := range map[string]string{
			`"indexMappings":{%q:{"properties":{"a":{"type":"keyword"}}}}`:                                         "",
			`"indexMappings":{%q:{"properties":{"a":{"type":"text","analyzer":"absent"}}}}`:                        "absent",
			`"indexSettings":{%q:{"no_such_setting":1}}`:                                                           "no_such_setting",
			`"indexTemplates":{%[1]q:{"index_patterns":[%[1]q],"template":{"settings":{"number_of_replicas":0}}}}`: "",
			`"indexTemplates":{%[1]q:{"index_patterns":[%[1]q],"composed_of":["absent"]}}`:                         "absent",
		} {
			s.sink = fmt.Sprintf(sink, s.index.Name)
			if stdout, stderr, code := stacktest.Output(t, s.config(), "validate", "--connect"); (code == 0) != (want == "") || !strings.Contains(stdout, want) {
				t.Errorf("%s: exit code %d\n%s%s", s.sink, code, stdout, stderr)
			}
		}
		for _, path := range []string{"/" + s.index.Name, "/_index_template/" + s.index.Name} {
			if status, _ := stacktest.Request(t, http.MethodGet, engine+path, ""); status != http.StatusNotFound {
				t.Errorf("validate left %s behind", path)
			}
		}
	})
}
