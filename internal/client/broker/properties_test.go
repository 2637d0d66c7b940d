package broker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/testca"
)

const secret = "Xq7marker"

func properties(t *testing.T, members string, args ...any) Properties {
	t.Helper()
	var p Properties
	if err := json.Unmarshal(fmt.Appendf(nil, "{"+members+"}", args...), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestValuesAreReadAsNodeUsersWriteThem(t *testing.T) {
	p := properties(t, `"Metadata.Broker.List": ["a:1", "b:2"], "group.id": 7, "fetch.max.bytes": 1e7, "session.timeout.ms": "010000",
		"topic.auto.offset.reset": "latest", "check.crcs": true, "sasl.mechanism": "plain", "client.id": null, "acks": "all",
		"event_cb": true, "enable.auto.commit": false, "auto.commit.interval.ms": "never"`)
	if err := p.Validate(nil); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"bootstrap.servers": "a:1,b:2", "fetch.max.bytes": "10000000", "session.timeout.ms": "10000", "auto.offset.reset": "latest",
		"check.crcs": "true", "sasl.mechanisms": "PLAIN", "client.id": "", "enable.auto.commit": "",
	} {
		if got, set := p.Get(name); got != want || set != (want != "") {
			t.Errorf("%s is %q (set: %t), want %q", name, got, set, want)
		}
	}
	if p.GroupID() != "7" || p.Brokers() != "a:1,b:2" {
		t.Errorf("group %q at %q", p.GroupID(), p.Brokers())
	}
	if got, want := p.Ignored(), []string{"auto.commit.interval.ms", "enable.auto.commit", "event_cb"}; !slices.Equal(got, want) {
		t.Errorf("ignored %v, want %v", got, want)
	}
}

func TestMistakesGetTheirPathAndFix(t *testing.T) {
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	const sasl = `"security.protocol": "sasl_ssl", `
	for _, test := range []struct{ members, path, fix string }{
		{`"topcis": []`, "topcis", `"topics"`},
		{`"group_id": "g"`, "group_id", `"group.id"`},
		{`"session.timeout.ms": "30s"`, "session.timeout.ms", "no unit"},
		{`"session.timeout.ms": 0`, "session.timeout.ms", "1 .. 3600000"},
		{`"fetch.max.bytes": 4294967297`, "fetch.max.bytes", "whole number"},
		{`"auto.offset.reset": "first"`, "auto.offset.reset", "earliest"},
		{`"client.id": {}`, "client.id", "not an object"},
		{`"metadata.broker.list": "other:1"`, "metadata.broker.list", "same setting as bootstrap.servers"},
		{`"bootstrap.servers": ""`, "bootstrap.servers", "host:port"},
		{`"bootstrap.servers": "a:99999"`, "bootstrap.servers", "host:port"},
		{`"bootstrap.servers": "http://u:` + secret + `@a:1"`, "bootstrap.servers", "no http://"},
		{`"bootstrap.servers": null`, "bootstrap.servers", "is missing"},
		{`"sasl.jaas.config": "password=` + secret + `"`, "sasl.jaas.config", "sasl.username"},
		{`"sasl.username": "u", "sasl.password": "` + secret + `"`, "security.protocol", "would not be used"},
		{`"ssl.ca.pem": "x"`, "security.protocol", "would not be used"},
		{`"security.protocol": "ssl", "ssl.ca.location": "absent.pem"`, "ssl.ca.location", "no such file"},
		{`"security.protocol": "ssl", "ssl.key.location": "-----BEGIN ` + secret + `"`, "ssl.key.location", "ssl.key.pem"},
		{`"security.protocol": "ssl", "ssl.key.pem": "` + secret + `"`, "", "ssl.key.pem"},
		{`"group.protocol": "consumer", "session.timeout.ms": 9000`, "", "session.timeout.ms"},
		{sasl + `"sasl.mechanism": "SCRAM"`, "sasl.mechanism", "SCRAM-SHA-512"},
		{sasl + `"sasl.mechanisms": "PLAIN", "sasl.username": "u"`, "sasl.password", "is missing"},
		{sasl + `"sasl.mechanism": "OAUTHBEARER"`, "sasl.oauthbearer.method", "oidc"},
		{sasl + `"sasl.mechanism": "AWS_MSK_IAM"`, "aws.region", "is missing"},
	} {
		err := properties(t, `"bootstrap.servers": "a:1", `+test.members).Validate([]string{"topics"})
		problems, _ := errors.AsType[conf.Problems](err)
		if len(problems) != 1 || problems[0].Path != test.path || !strings.Contains(problems[0].Message, test.fix) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want one problem at %q with %q", test.members, err, test.path, test.fix)
		}
	}
}

func TestKerberosNamesTheBuildThatHasIt(t *testing.T) {
	if checkValue("builtin.features", "sasl_gssapi") == nil {
		t.Skip("this build has Kerberos")
	}
	err := properties(t, `"bootstrap.servers": "a:1", "security.protocol": "sasl_ssl", "sasl.mechanisms": "GSSAPI", "oops": 1`).Validate(nil)
	if problems, _ := errors.AsType[conf.Problems](err); len(problems) != 2 || !strings.Contains(err.Error(), "sasl.mechanisms: Kerberos") || !strings.Contains(err.Error(), "-tags dynamic") {
		t.Errorf("got %v", err)
	}
}

func TestValidateConnectsToNothing(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("Validate made a connection") }
	server.Start()
	defer server.Close()
	ca := testca.New(t, "ca")
	p := properties(t, `"bootstrap.servers": %q, "group.id": "g", "security.protocol": "sasl_ssl", "ssl.ca.location": %q,
		"sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.method": "oidc", "sasl.oauthbearer.token.endpoint.url": %q,
		"sasl.oauthbearer.client.id": "a", "sasl.oauthbearer.client.secret": "b"`, server.Listener.Addr(), ca.CertFile, server.URL)
	if err := p.Validate(nil); err != nil {
		t.Error(err)
	}
	if files := p.Files(); !slices.Equal(files, []string{ca.CertFile}) {
		t.Errorf("files to watch: %v", files)
	}
}

func TestPropertiesPrintNoValues(t *testing.T) {
	p := properties(t, `"sasl.password": %q`, secret)
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s", p, p, p, p)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "properties", p)
	if text := out.String(); strings.Contains(text, secret) || strings.Count(text, "sasl.password") != 5 {
		t.Error(text)
	}
}
