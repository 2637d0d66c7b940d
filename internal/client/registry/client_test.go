package registry_test

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

const secret = "hunter2"

func serve(t *testing.T, handler http.Handler) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func parse(text string) (cfg registry.Config, err error) {
	if err = conf.Decode([]byte(text), &cfg); err == nil {
		err = cfg.Validate()
	}
	return cfg, err
}

func connect(t *testing.T, format string, args ...any) *registry.Client {
	t.Helper()
	cfg, err := parse(fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatal(err)
	}
	if printed := fmt.Sprintf("%v %#v", cfg, cfg); strings.Contains(printed, secret) {
		t.Errorf("the config prints as %s", printed)
	}
	client, err := registry.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func wantFailure(t *testing.T, err error, remedy string) {
	t.Helper()
	if err == nil || errors.Is(err, decode.ErrUnknownSchema) || !strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want a failure with %q and no secret", err, remedy)
	}
}

func withLogin(address, login string) string {
	return strings.Replace(address, "://", "://"+login+"@", 1)
}

func TestRegisterAndFetch(t *testing.T) {
	client := connect(t, "%q", serve(t, http.StripPrefix("/apis/ccompat", registrytest.New()))+"/apis/ccompat/")
	const subject, text = "a/b c?-value", `"string"`
	if id, err := client.Register(t.Context(), subject, text); id != 1 || err != nil {
		t.Fatalf("registered %d, %v", id, err)
	}
	for _, id := range []decode.SchemaID{{Number: 1}, {GUID: registrytest.GUID(1)}} {
		if schema, err := client.Schema(t.Context(), id); schema.Text != text || err != nil {
			t.Errorf("schema %s: %v, %v", id, schema, err)
		}
	}
	if schema, err := client.Version(t.Context(), subject, 1); schema.Text != text || err != nil {
		t.Errorf("version 1: %v, %v", schema, err)
	}
	if subjects, err := client.Subjects(t.Context(), 1); len(subjects) != 1 || subjects[0] != subject || err != nil {
		t.Errorf("subjects: %q, %v", subjects, err)
	}
	if _, err := client.Schema(t.Context(), decode.SchemaID{Number: 2}); !errors.Is(err, decode.ErrUnknownSchema) {
		t.Errorf("an unknown id: %v", err)
	}
}

func TestLogins(t *testing.T) {
	r := registrytest.New()
	address := serve(t, r)
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+secret+",@"))
	for config, authorization := range map[string]string{
		fmt.Sprintf("%q", withLogin(address, "me:"+secret+",%40")):                            basic,
		fmt.Sprintf(`{"url":%q,"auth":{"username":"me","password":"%s,@"}}`, address, secret): basic,
		fmt.Sprintf(`{"url":%q,"auth":{"bearer":"%s\n"}}`, address, secret):                   "Bearer " + secret,
		fmt.Sprintf(`{"url":%q,"headers":{"authorization":"Key %s"}}`, address, secret):       "Key " + secret,
	} {
		client := connect(t, "%s", config)
		r.Require(authorization)
		if err := client.Check(t.Context()); err != nil {
			t.Errorf("%s: %v", config, err)
		}
		r.Require("another")
		wantFailure(t, client.Check(t.Context()), "check sourceConfig.schemaRegistry.auth")
	}
}

func TestFailingNodeIsLeftAndTakenBack(t *testing.T) {
	first, second := registrytest.New(), registrytest.New()
	client := connect(t, `"%s, %s"`, withLogin(serve(t, first), "me:"+secret), serve(t, second))
	first.FailWith(http.StatusBadGateway)
	for range 3 {
		if err := client.Check(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if got := first.Requests(); len(got) != 1 {
		t.Errorf("the failing node got %d requests", len(got))
	}
	second.FailWith(http.StatusServiceUnavailable)
	wantFailure(t, client.Check(t.Context()), "HTTP 502")
	first.FailWith(0)
	if err := client.Check(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestOnlyARegistrySaysUnknown(t *testing.T) {
	stopped := httptest.NewServer(nil)
	stopped.Close()
	elsewhere := registrytest.New()
	for remedy, address := range map[string]string{
		"HTTP 404": serve(t, registrytest.New()) + "/wrong",
		"HTTP 200": serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"tagline":"`+secret+`"}`) })),
		"redirect": serve(t, http.RedirectHandler(serve(t, elsewhere), http.StatusFound)),
		"refused":  stopped.URL,
	} {
		client := connect(t, "%q", withLogin(address, secret+":"+secret))
		_, err := client.Schema(t.Context(), decode.SchemaID{Number: 1})
		wantFailure(t, err, remedy)
		wantFailure(t, client.Check(t.Context()), remedy)
	}
	if got := elsewhere.Requests(); len(got) != 0 {
		t.Errorf("a redirect was followed to %q", got)
	}

	withoutGUIDs := http.NewServeMux()
	withoutGUIDs.Handle("/subjects", registrytest.New())
	_, err := connect(t, "%q", serve(t, withoutGUIDs)).Schema(t.Context(), decode.SchemaID{GUID: registrytest.GUID(1)})
	if !errors.Is(err, decode.ErrUnknownSchema) {
		t.Errorf("a registry without GUIDs: %v", err)
	}
}

func TestSilentRegistryTimesOut(t *testing.T) {
	address := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	wantFailure(t, connect(t, `{"url":%q,"requestTimeout":"20ms"}`, address).Check(t.Context()), "time")
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(registrytest.New())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	wantFailure(t, connect(t, "%q", server.URL).Check(t.Context()), "certificate")
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := connect(t, `{"url":[%q],"tls":{"ca":%q}}`, server.URL, ca).Check(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestConfigMistakes(t *testing.T) {
	for config, problem := range map[string]string{
		`""`:                          "url: is missing",
		`{"ur":"http://a"}`:           `did you mean "url"?`,
		`"registry:8081"`:             "url: address 1 is not a URL",
		`["http://a","me:hunter2@b"]`: "url: address 2 is not a URL",
		`"http://me:hunter2%@a"`:      "auth.password",
		`"http://me:12/hunter2@a"`:    "auth.password",
		`"http://me:12#hunter2@a"`:    "auth.password",
		`"http://a?token=hunter2"`:    "not a URL",
		`{"url":"http://a","auth":{"password":"hunter2"}}`:               "auth.username: is missing",
		`{"url":"http://a","auth":{"username":"me","bearer":"hunter2"}}`: "auth: has both",
		`{"url":"http://a","headers":{"x":"hunter2\r\ny: z"}}`:           "headers.x: holds a character",
		`{"url":"https://a","tls":{"ca":"gone.pem"}}`:                    "tls.ca",
	} {
		_, err := parse(config)
		wantFailure(t, err, problem)
	}
}

// answers serves a body for each address, and the registry's "no such schema" for any other.
func answers(t *testing.T, bodies map[string]string) string {
	t.Helper()
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := bodies[r.URL.RequestURI()]
		if !found {
			body = `{"error_code":40403}`
			w.WriteHeader(http.StatusNotFound)
		} else if body == "" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, body)
	}))
}

func TestSchemasInOtherContexts(t *testing.T) {
	d, err := decode.New(decode.Config{}, connect(t, "%q", answers(t, map[string]string{
		"/schemas/ids/1":                           `{"schema":"\"int\""}`,
		"/schemas/ids/1?subject=hidden-value":      "",
		"/schemas/ids/1?subject=orders-key":        `{"schema":"\"string\""}`,
		"/schemas/ids/1?subject=orders-value":      `{"subject":":.eu:orders-value","schema":"\"E\"","references":[{"name":"E","subject":"e","version":1}]}`,
		"/subjects/e/versions/1?deleted=true":      `{"schema":"{\"type\":\"enum\",\"name\":\"E\",\"symbols\":[\"DEFAULT\"]}"}`,
		"/subjects/:.eu:e/versions/1?deleted=true": `{"schema":"{\"type\":\"enum\",\"name\":\"E\",\"symbols\":[\"EU\"]}"}`,
	})))
	if err != nil {
		t.Fatal(err)
	}
	for topic, want := range map[string]string{"orders": `{"value":"EU"}`, "other": `{"value":0}`, "hidden": `{"value":0}`} {
		if got, _, err := d.Value(t.Context(), topic, registrytest.Frame(1, []byte{0}), nil); got != want || err != nil {
			t.Errorf("%s: got %s, %v", topic, got, err)
		}
	}
	if key, err := d.Key(t.Context(), "orders", registrytest.Frame(1, []byte("\x02k")), nil); string(key) != "k" || err != nil {
		t.Errorf("got the key %q, %v", key, err)
	}
}

func TestRulesThatReadersShouldRun(t *testing.T) {
	record := registrytest.Frame(1, []byte("\x02k"))
	for ruleSet, refused := range map[string]bool{
		`"domainRules":[{"name":"pii","kind":"TRANSFORM","mode":"WRITEREAD","type":"ENCRYPT"}]`:           true,
		`"encodingRules":[{"name":"pii","kind":"TRANSFORM","mode":"WRITEREAD","type":"ENCRYPT_PAYLOAD"}]`: true,
		`"domainRules":[{"kind":"TRANSFORM","mode":"WRITEREAD","disabled":true}]`:                         false,
		`"domainRules":[{"kind":"TRANSFORM","mode":"WRITE"},{"kind":"CONDITION","mode":"READ"}]`:          false,
	} {
		address := answers(t, map[string]string{"/schemas/ids/1": `{"schema":"\"string\"","ruleSet":{` + ruleSet + "}}"})
		for _, ignore := range []bool{false, true} {
			d, _ := decode.New(decode.Config{}, connect(t, `{"url":%q,"ignoreRules":%t}`, address, ignore))
			text, _, err := d.Value(t.Context(), "t", record, nil)
			isLetter := err != nil && !errors.Is(err, decode.ErrUnavailable) && strings.Contains(err.Error(), `"pii"`)
			if want := refused && !ignore; isLetter != want || !want && text != `{"value":"k"}` {
				t.Errorf("%s, ignored %t: got %s, %v", ruleSet, ignore, text, err)
			}
			if key, err := d.Key(t.Context(), "t", record, nil); string(key) != "k" || err != nil {
				t.Errorf("%s: got the key %q, %v", ruleSet, key, err)
			}
		}
	}
}

func TestSettingsThatWouldBeIgnored(t *testing.T) {
	for config, remedy := range map[string]string{
		`{"url":"https://registry","auth":{"bearer":"hunter2"},"headers":{"authorization":"hunter2"}}`: "keep one",
		`{"url":"https://a:hunter2@registry","auth":{"username":"b"}}`:                                 "keep one",
		`{"url":"http://registry","tls":{"rejectUnauthorized":false}}`:                                 "https://",
	} {
		_, err := parse(config)
		wantFailure(t, err, remedy)
	}
}
