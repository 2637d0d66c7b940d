package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func useConfig(t *testing.T, config string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KEBRIDGE_CONFIG", path)
}

func runWith(t *testing.T, config, stdin string, args ...string) (output string, code int) {
	t.Helper()
	useConfig(t, config)
	var both strings.Builder
	code = execute(t.Context(), args, strings.NewReader(stdin), &both, &both, nil)
	return both.String(), code
}

func TestCommonMistakesAreNamed(t *testing.T) {
	const source = `"sourceConfig":{"bootstrap.servers":"localhost:9092","group.id":"g","topics":["t"]}`
	for _, c := range []struct{ transform, sink, want string }{
		{"", `"indexMappings":{"properties":{"a":{"type":"long"}}}`, `as in {"m": {"properties": ...}}`},
		{"", `"indexSettings":{"number_of_shards":1}`, `as in {"m": {"number_of_shards": ...}}`},
		{"", `"routing":"$.team"`, "sinkConfig.routing: is used as it is written"},
		{`"logs-%{+YYYY.MM.dd}":{}`, "", "is used as it is written"},
		{`"logs-{{ date($timestamp, 'yyyy.mm.dd') }}":{}`, "", "MM is the month"},
		{`"filter":[]`, "", `did you mean "filters"?`},
		{"", `"index":"x"`, `did you mean "defaultIndex"?`},
		{"", `"username":"x"`, `inside "auth"`},
		{"", `"deadLetter":{"stuckAfter":15}`, "is 15ms"},
	} {
		config := `{` + source + `,"transformConfig":{` + c.transform + `},"sinkConfig":{"node":"http://localhost:9200","defaultIndex":"m",` + c.sink + `}}`
		if output, code := runWith(t, config, "", "validate"); code != exitUsage || !strings.Contains(output, c.want) {
			t.Errorf("%s%s: exit code %d, %s", c.transform, c.sink, code, output)
		}
	}
}

func TestAConfigForImportsPreviewsButDoesNotRun(t *testing.T) {
	const config = `{"sinkConfig":{"node":"http://localhost:9200","defaultIndex":"archive"}}`
	if output, code := runWith(t, config, `{"n":1}`, "preview", "-"); code != 0 || !strings.Contains(output, "archive") {
		t.Errorf("preview: exit code %d, %s", code, output)
	}
	if output, code := runWith(t, config, "", "run"); code != exitUsage || !strings.Contains(output, "sourceConfig.topics: is missing") {
		t.Errorf("run: exit code %d, %s", code, output)
	}
}

func TestValidateAcceptsAConfigForImportsOnlyIfAsked(t *testing.T) {
	const (
		sink      = `"sinkConfig":{"node":"http://localhost:9200","defaultIndex":"archive"}`
		noKafka   = `{` + sink + `}`
		noGroup   = `{"sourceConfig":{"bootstrap.servers":"localhost:9092","topics":["t"]},` + sink + `}`
		noIndex   = `{"sinkConfig":{"node":"http://localhost:9200"}}`
		forImport = "is valid for import, but not for run:\n  sourceConfig"
	)
	for _, c := range []struct {
		config, flags string
		code          int
		want          string
	}{
		{noKafka, "", exitUsage, forImport},
		{noKafka, "", exitUsage, "validate --import"},
		{noKafka, "--json", exitUsage, `"ok":false`},
		{noKafka, "--import", 0, forImport},
		{noKafka, "--import --json", 0, `"ok":true,"runNeeds":[`},
		{noGroup, "", exitUsage, "is not valid:"},
		{noIndex, "", exitUsage, "is not valid:"},
		{noIndex, "--import", exitUsage, "is not valid:\n  sinkConfig.defaultIndex"},
	} {
		if output, code := runWith(t, c.config, "", strings.Fields("validate "+c.flags)...); code != c.code || !strings.Contains(output, c.want) {
			t.Errorf("%s with %q: exit code %d, %s", c.config, c.flags, code, output)
		}
	}
}

func TestFirstContact(t *testing.T) {
	for line, want := range map[string]string{"": "Commands:", "help run": "--listen", "--version": "librdkafka", "validate my.json": "--config"} {
		if output, _ := runWith(t, "", "", strings.Fields(line)...); !strings.Contains(output, want) {
			t.Errorf("kebridge %s: %s", line, output)
		}
	}
}
