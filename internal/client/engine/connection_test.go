package engine

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/awsauth/awstest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

const secret = "Xq7marker"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// decode reads a connection as the sink does: embedded in its section.
func decode(members string, args ...any) (Connection, error) {
	var section struct{ Connection }
	err := conf.Decode(fmt.Appendf(nil, "{"+members+"}", args...), &section)
	return section.Connection, err
}

func newClient(t *testing.T, members string, args ...any) *Client {
	t.Helper()
	client := must(NewClient(must(decode(members, args...))))
	t.Cleanup(client.Close)
	return client
}

func TestAddressesOfAllThreeClients(t *testing.T) {
	cloud := func(text string) string {
		return `"cloud": {"id": "name:` + base64.StdEncoding.EncodeToString([]byte(text)) + `"}`
	}
	for members, want := range map[string]string{
		`"node": " HTTP://u:` + secret + `@a:9200/es/?token=` + secret + ` "`: "http://a:9200/es",

		`"nodes": ["http://a:1", {"url": "https://b", "id": "x"}]`: "http://a:1, https://b",
		`"node": "http://u:p,q@a:1, https://b:2"`:                  "http://a:1, https://b:2",
		`"host": "a:9200"`:       "http://a:9200",
		`"host": "a", "ssl": {}`: "https://a",
		`"hosts": [{"host": "a"}, {"host": "[::1]", "port": "1"}]`:       "http://a:9200, http://[::1]:1",
		`"host": {"protocol": "https:", "host": "a", "path": "prefix/"}`: "https://a:9200/prefix",

		cloud("cloud.test$engine$kibana"):        "https://engine.cloud.test",
		cloud("cloud.test:9243$engine$kibana"):   "https://engine.cloud.test:9243",
		cloud("cloud.test:9243$engine:1$kibana"): "https://engine.cloud.test:1",
	} {
		if got := newClient(t, "%s", members).String(); got != want {
			t.Errorf("%s: got %s, want %s", members, got, want)
		}
	}
}

func TestMistakesGetTheirPathAndNoSecret(t *testing.T) {
	awstest.Isolate(t)
	const node = `"node": "https://a", `
	for members, path := range map[string]string{
		``:                        "node",
		`"node": ""`:              "node",
		`"node": "ftp://a"`:       "node",
		`"node": "a:70000"`:       "node",
		`"node": "a:1,b:2"`:       "node",
		`"node": {"ulr": "a"}`:    "node[0].ulr",
		`"cloud": {"id": "name"}`: "cloud.id",

		`"nodes": ["a", "http://u:` + secret + `%zz@b"]`: "nodes[1]",
		`"node": "http://u:12/` + secret + `@a"`:         "node",
		`"node": "http://u:12#` + secret + `@a"`:         "node",
		node + `"hosts": "b"`:                            "hosts",
		node + `"auth": {"password": "` + secret + `"}`:  "auth.username",
		node + `"auth": {"apiKey": {"id": "a"}}`:         "auth.apiKey",
		node + `"auth": {"bearer": "a\n` + secret + `"}`: "auth.bearer",
		node + `"httpAuth": "` + secret + `"`:            "httpAuth",
		node + `"headers": {"A": "a\n` + secret + `"}`:   "headers",
		node + `"proxy": "ftp://u:` + secret + `@p"`:     "proxy",
		node + `"compression": "zstd"`:                   "compression",
		node + `"caFingerprint": "AB:CD"`:                "caFingerprint",
		node + `"aws": {}`:                               "aws.region",
		`"nodes": ["a", "b"], "ssl": {"ca": "no.pem"}`:   "ssl.ca",

		`"node": "http://a", "caFingerprint": "` + strings.Repeat("ab", 32) + `"`: "node",
	} {
		c, err := decode("%s", members)
		if err == nil {
			err = c.Validate()
		}
		printed := fmt.Sprintf("%v %+v %#v", err, c, c)
		if problems, _ := errors.AsType[conf.Problems](err); len(problems) != 1 || problems[0].Path != path || strings.Contains(printed, secret) {
			t.Errorf("%s: want one problem at %s and no secret, got %s", members, path, printed)
		}
	}
}

func TestOptionsWithoutEffectAreNamed(t *testing.T) {
	c := must(decode(`"node": "a", "sniffOnStart": false, "log": {"type": "file"}, "ssl": {"ciphers": "HIGH"}, "pingTimeout": 1,
		"auth": {"apiKey": "a", "username": "b"}`))
	if got, want := c.Ignored(), []string{"auth.username", "log", "sniffOnStart", "ssl.ciphers"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
