package engine

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/awsauth/awstest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func bulk(body []byte) esapi.Request { return esapi.BulkRequest{Body: bytes.NewReader(body)} }

func TestRequestsCarryTheLoginAndThePrefix(t *testing.T) {
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s %s|%s", r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Team"))
	}).Listener.Addr().String()
	for members, want := range map[string]string{
		`"node": "HOST", "auth": {"username": "u", "password": "p"}`:     "/a%2Fb Basic dTpw|",
		`"node": "HOST", "auth": {"username": "u"}`:                      "/a%2Fb Basic dTo=|",
		`"node": "HOST", "auth": {"apiKey": "dTpw"}`:                     "/a%2Fb ApiKey dTpw|",
		`"node": "HOST", "auth": {"apiKey": {"id":"u", "api_key":"p"}}`:  "/a%2Fb ApiKey dTpw|",
		`"node": "HOST", "auth": {"bearer": "t\n"}`:                      "/a%2Fb Bearer t|",
		`"node": "http://u:%70@HOST/es/", "headers": {"x-team": "a"}`:    "/es/a%2Fb Basic dTpw|a",
		`"nodes": ["http://u:p@HOST", "http://HOST"]`:                    "/a%2Fb Basic dTpw|",
		`"host": "HOST", "httpAuth": "u:p"`:                              "/a%2Fb Basic dTpw|",
		`"host": {"host": "HOST", "auth": "u:p", "query": {"k": "v w"}}`: "/a%2Fb?k=v+w Basic dTpw|",
		`"node": "http://search.test:9200", "proxy": "HOST"`:             "http://search.test:9200/a%2Fb |",
	} {
		client := newClient(t, "%s", strings.ReplaceAll(members, "HOST", host))
		if got := must(client.Do(t.Context(), Raw{Method: http.MethodGet, Path: "/a%2Fb"})).Body; string(got) != want {
			t.Errorf("%s: got %s, want %s", members, got, want)
		}
	}
}

func TestBodiesArriveWholeOverOneConnection(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body := r.Body
		if r.Header.Get("Content-Encoding") == "gzip" {
			body = must(gzip.NewReader(body))
		}
		fmt.Fprintf(w, "%x %s from %s", sha256.Sum256(must(io.ReadAll(body))), r.Header.Get("Content-Encoding"), r.RemoteAddr)
	})
	for compression, encoding := range map[string]string{"false": "", `"gzip"`: "gzip"} {
		client, ports := newClient(t, `"node": %q, "compression": %s`, server.URL, compression), map[string]bool{}
		for _, size := range []int{1, smallBody, smallBody + 1, 3 << 20} {
			body := bytes.Repeat([]byte("0123456789\n"), size)[:size]
			got, port, _ := strings.Cut(string(must(client.Do(t.Context(), bulk(body))).Body), " from ")
			if ports[port] = true; got != fmt.Sprintf("%x %s", sha256.Sum256(body), encoding) {
				t.Errorf("%d bytes with compression %s arrived as %s", size, compression, got)
			}
		}
		if len(ports) != 1 {
			t.Errorf("connections came from %v", ports)
		}
	}
}

type countingConn struct {
	net.Conn
	writes *atomic.Int32
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

// This rests on how net/http hands a body to a connection, which a new Go release may change.
func TestALargeBodyLeavesInOneWrite(t *testing.T) {
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	var writes atomic.Int32
	transport := &http.Transport{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		return directConn{countingConn{must(net.Dial(network, address)), &writes}}, nil
	}}
	request := must(http.NewRequest(http.MethodPost, server.URL, bytes.NewReader(make([]byte, 4<<20))))
	defer must(new(Client).prepareBody(request))()
	request.Body = must(request.GetBody())
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if writes.Load() > 2 {
		t.Errorf("%d writes for the headers and the body", writes.Load())
	}
}

func TestTheBodyIsNotReadAfterDo(t *testing.T) {
	request := must(http.NewRequest(http.MethodPost, "/", bytes.NewReader(make([]byte, 2*smallBody))))
	release := must(new(Client).prepareBody(request))
	body := must(request.GetBody())
	release()
	if n, _ := body.Read(make([]byte, 1)); n > 0 {
		t.Error("Read still has the bytes")
	}
	if n, _ := io.Copy(io.Discard, body); n > 0 {
		t.Error("WriteTo still has the bytes")
	}
}

func TestTheTimeoutCoversSendingAndReading(t *testing.T) {
	done := make(chan struct{})
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_ = http.NewResponseController(w).Flush()
		}
		<-done
	})
	defer close(done)
	client := newClient(t, `"node": "http://u:%s@%s", "requestTimeout": 100`, secret, server.Listener.Addr())
	for _, request := range []esapi.Request{esapi.InfoRequest{}, bulk(make([]byte, 32<<20))} {
		if _, err := client.Do(t.Context(), request); err == nil || !strings.HasPrefix(err.Error(), server.URL+": no answer within 100ms") {
			t.Errorf("got %v", err)
		}
	}
}

func TestADeadNodeIsLeftAndTakenBack(t *testing.T) {
	var sick atomic.Bool
	sick.Store(true)
	healthy := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	flaky := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, "flaky")
	})
	client := newClient(t, `"nodes": [%q, %q, %q]`, healthy.URL, must(stack.FreeAddr()), flaky.URL)
	answers := map[string]int{}
	send := func() { answers[string(must(client.Do(t.Context(), bulk([]byte("echo")))).Body)]++ }
	for range 20 {
		send()
	}
	if answers["flaky"] != 1 || answers["echo"] != 19 {
		t.Fatalf("answers: %v", answers)
	}
	sick.Store(false)
	stacktest.Eventually(t, func() error {
		if send(); answers["flaky"] == 1 {
			return errors.New("the node is still left out")
		}
		return nil
	})
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{201, `{"error": "none"}`, "<nil>"},
		{400, `{"error": {"type": "a", "reason": "x", "caused_by": {"reason": "y z", "caused_by": {"reason": "z"}}}}`, "status 400 a: x: y z"},
		{405, `{"error": "Incorrect HTTP method"}`, "status 405: Incorrect HTTP method"},
		{413, `{"Message": "Request size exceeded"}`, "status 413: Request size exceeded"},
		{403, `{"message": "No match.\nx-amz-security-token:` + secret + `"}`, "status 403: No match."},
		{401, `<html>Authorization: ` + secret, "status 401: Unauthorized"},
		{308, ``, "status 308: Permanent Redirect; redirects are not followed, so set sinkConfig.node to the final address"},
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		})
		if got := fmt.Sprint(must(newClient(t, `"node": %q`, server.URL).Do(t.Context(), esapi.InfoRequest{})).Err()); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

// signature follows the specification of Signature Version 4, with no help from the SDK.
func signature(r *http.Request, scope, signedHeaders string) string {
	lines := []string{r.Method, strings.ReplaceAll(r.URL.EscapedPath(), "%", "%25"), r.URL.Query().Encode()}
	r.Header.Set("Host", r.Host)
	for name := range strings.SplitSeq(signedHeaders, ";") {
		lines = append(lines, name+":"+r.Header.Get(name))
	}
	canonical := strings.Join(lines, "\n") + fmt.Sprintf("\n\n%s\n%x", signedHeaders, sha256.Sum256(must(io.ReadAll(r.Body))))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
	key := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key)
}

func TestRequestsAreSignedForAWS(t *testing.T) {
	awstest.Isolate(t)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fields := strings.FieldsFunc(r.Header.Get("Authorization"), func(r rune) bool { return r == '=' || r == ',' })
		scope := r.Header.Get("X-Amz-Date")[:8] + "/eu-west-1/es/aws4_request"
		if fields[1] != "AKID/"+scope || fields[5] != signature(r, scope, fields[3]) {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	const members = `"node": "%s/es", "compression": %t, "aws": {"region": "eu-west-1", "accessKeyId": "AKID", "secretAccessKey": %q}`
	for _, compress := range []bool{false, true} {
		for key, want := range map[string]int{secret: http.StatusOK, "wrong": http.StatusForbidden} {
			client := newClient(t, members, server.URL, compress, key)
			for _, request := range []esapi.Request{
				bulk(make([]byte, 1<<20)), esapi.InfoRequest{FilterPath: []string{"a.*", "b"}}, Raw{Method: http.MethodPut, Path: "/a/_doc/b%2Fc", Body: []byte("{}")},
			} {
				if got := must(client.Do(t.Context(), request)).Status; got != want {
					t.Errorf("%T, compressed %t: status %d, want %d", request, compress, got, want)
				}
			}
		}
	}
	_, err := newClient(t, `"node": %q, "aws": {"region": "eu-west-1"}`, server.URL).Info(t.Context())
	if err == nil || !strings.Contains(err.Error(), "no AWS credentials") {
		t.Errorf("with no credentials: %v", err)
	}
}

func TestEnginesSayWhatTheyAre(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, name, url string) {
		client := newClient(t, `"node": %q, "compression": true, "suggestCompression": true`, url)
		info := must(client.Info(t.Context()))
		if want := map[string]string{"es": Elasticsearch, "os": OpenSearch}[name[:2]]; info.Distribution != want || !strings.HasPrefix(info.Version, name[2:]+".") {
			t.Errorf("got %+v", info)
		}
		index := stacktest.NewIndex(t, url)
		must(client.Do(t.Context(), esapi.BulkRequest{Index: index.Name, Body: strings.NewReader("{\"index\":{}}\n{\"a\":1}\n")}))
		index.WaitCount(1)
		err := must(client.Do(t.Context(), Raw{Method: http.MethodPut, Path: index.Name, Body: []byte("{}")})).Err()
		if refusal, _ := errors.AsType[*Error](err); refusal == nil || refusal.Type != "resource_already_exists_exception" {
			t.Errorf("creating an index twice: %v", err)
		}
	})
}
