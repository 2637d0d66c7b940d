package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const (
	chart          = "../deploy/helm/kebridge"
	exampleValues  = "../deploy/helm/values.example.yaml"
	pipelineValues = "../deploy/helm/values.pipelines.yaml"
	alertRules     = "../deploy/monitoring/alerts.yaml"
	dashboard      = "../deploy/monitoring/dashboard.json"
)

// tool returns a command for a program that has to be fetched, which a run without servers does not do.
func tool(t *testing.T, fetch stack.Tool, args ...string) *exec.Cmd {
	t.Helper()
	stacktest.NeedServers(t)
	path, err := fetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return exec.CommandContext(t.Context(), path, args...)
}

// succeed runs a command, and returns its standard output.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantValid(t *testing.T, config string) {
	t.Helper()
	if _, logs, code := stacktest.Output(t, config, "validate"); code != 0 {
		t.Errorf("%s\n%s", logs, config)
	}
}

// renderChart lints the chart with some values, and returns its objects by kind.
func renderChart(t *testing.T, values ...string) map[string]gjson.Result {
	t.Helper()
	succeed(t, tool(t, stack.Helm, append([]string{"lint", "--strict", chart}, values...)...))
	objects := make(map[string]gjson.Result)
	for document := range strings.SplitSeq(succeed(t, tool(t, stack.Helm, append([]string{"template", "orders", chart}, values...)...)), "\n---\n") {
		text, err := yaml.YAMLToJSONStrict([]byte(document))
		if err != nil {
			t.Fatalf("%v in\n%s", err, document)
		}
		object := gjson.ParseBytes(text)
		objects[object.Get("kind").Str] = object
	}
	return objects
}

func TestChartTakesAConfigFileAsItIs(t *testing.T) {
	t.Parallel()
	objects := renderChart(t, "--set-file", "config=../config.json.example")
	config := objects["ConfigMap"].Get(`data.config\.json`).Str
	if config != fileText(t, "../config.json.example") {
		t.Errorf("the config became\n%s", config)
	}
	wantValid(t, config)
	for _, optional := range []string{"Secret", "ServiceMonitor", "ScaledObject"} {
		if objects[optional].Exists() {
			t.Errorf("a %s that nobody asked for", optional)
		}
	}
}

func TestChartWithEverythingOn(t *testing.T) {
	t.Parallel()
	objects := renderChart(t, "--values", exampleValues, "--set", "secrets.token=open sesame,port=8080")
	pod := objects["Deployment"].Get("spec.template.spec")
	objects["pod"], objects["container"] = pod, pod.Get("containers.0")
	for _, want := range [][3]string{
		{"container", "env.0.value", ":8080"},
		{"container", "ports.0.containerPort", "8080"},
		{"container", "livenessProbe.httpGet.path", "/healthz"},
		{"container", "readinessProbe.httpGet.path", "/readyz"},
		{"container", "securityContext.readOnlyRootFilesystem", "true"},
		{"pod", "securityContext.runAsNonRoot", "true"},
		{"pod", "volumes.1.projected.sources.#.secret.name", `["orders-kebridge","search-login"]`},
		{"Deployment", "spec.replicas", ""},
		{"Secret", "data.token", "b3BlbiBzZXNhbWU="},
		{"PodDisruptionBudget", "spec.selector.matchLabels", objects["Deployment"].Get("spec.selector.matchLabels").Raw},
		{"ServiceMonitor", "spec.endpoints.0.port", objects["Service"].Get("spec.ports.0.name").Str},
		{"ScaledObject", "spec.triggers.0.metadata.consumerGroup", "orders-to-search"},
		{"ScaledObject", "spec.triggers.0.metadata.lagThreshold", "1000000"},
	} {
		if got := objects[want[0]].Get(want[1]).String(); got != want[2] {
			t.Errorf("%s %s is %q, want %q", want[0], want[1], got, want[2])
		}
	}

	secrets := t.TempDir()
	if err := os.WriteFile(filepath.Join(secrets, "password"), []byte("secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	mountPath := objects["container"].Get(`volumeMounts.#(name=="secrets").mountPath`).Str
	wantValid(t, strings.ReplaceAll(objects["ConfigMap"].Get(`data.config\.json`).Str, mountPath, secrets))
}

func TestChartScalesOnEachPipeline(t *testing.T) {
	t.Parallel()
	const shown = "spec.triggers.#.[name,metadata.bootstrapServers,metadata.consumerGroup,metadata.lagThreshold]"
	objects := renderChart(t, "--values", pipelineValues)
	want := `[["products","kafka.streaming.svc:9092","products","100000"],["nginx","kafka.logging.svc:9092","nginx","1000000"]]`
	if got := objects["ScaledObject"].Get(shown).Raw; got != want {
		t.Errorf("the triggers are %s", got)
	}
	wantValid(t, objects["ConfigMap"].Get(`data.config\.json`).Str)

	objects = renderChart(t, "--set-file", "config=../config.json.example", "--set",
		"autoscaling.enabled=true,autoscaling.trigger.bootstrapServers=k:9092,autoscaling.pipelines.a.consumerGroup=x,autoscaling.pipelines.b.consumerGroup=y")
	if got := objects["ScaledObject"].Get(shown).Raw; got != `[["a","k:9092","x","100000"],["b","k:9092","y","100000"]]` {
		t.Errorf("with a config that the chart cannot read, the triggers are %s", got)
	}
}

func TestChartExplainsBadValues(t *testing.T) {
	t.Parallel()
	for want, values := range map[string][]string{
		"autoscaling.pipelines.ngnix":           {"--values", pipelineValues, "--set", "autoscaling.pipelines.ngnix.lagThreshold=1"},
		"products and nginx scale on one group": {"--values", pipelineValues, "--set", "autoscaling.trigger.consumerGroup=g,autoscaling.trigger.bootstrapServers=k"},
		"config is missing":                     nil,
		"secrets.pin is not text":               {"--values", exampleValues, "--set", "secrets.pin=1234"},
		"autoscaling.trigger.bootstrapServers":  {"--set-file", "config=../config.json.example", "--set", "autoscaling.enabled=true"},
	} {
		if out, err := tool(t, stack.Helm, append([]string{"template", chart}, values...)...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%q: want %q, got %v: %s", values, want, err, out)
		}
	}
}

func TestComposeFileAndItsSampleEvents(t *testing.T) {
	services := gjson.Get(succeed(t, tool(t, stack.Compose, "--file", "../deploy/compose.yaml", "config", "--format", "json")), "services")
	wantValid(t, fileText(t, services.Get("kebridge.volumes.0.source").Str))

	s := newScene(t, 1)
	events := strings.Split(strings.TrimSpace(fileText(t, services.Get("samples.volumes.0.source").Str)), "\n")
	s.topic.ProduceValues(events...)
	s.drain()
	s.wantCounts(len(events), 0)
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	succeed(t, tool(t, stack.Promtool, "check", "rules", "--lint-fatal", alertRules))
	succeed(t, tool(t, stack.Promtool, "test", "rules", "../deploy/monitoring/alerts_test.yaml"))
	manual, cases := fileText(t, "../docs/operations.md"), fileText(t, "../deploy/monitoring/alerts_test.yaml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(fileText(t, alertRules), -1) {
		if !strings.Contains(manual, alert[1]) || !strings.Contains(cases, alert[1]) {
			t.Errorf("%s needs an entry in the docs, and a test", alert[1])
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	t.Parallel()
	text := fileText(t, dashboard)
	queries := gjson.Get(text, "panels.#.targets.#.expr|@flatten").Array()
	if !gjson.Valid(text) || len(queries) == 0 {
		t.Fatal("the dashboard is not JSON with queries")
	}
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, query := range queries {
		rules = fmt.Appendf(rules, "  - {record: query%d, expr: %q}\n", i, strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h").Replace(query.Str))
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(path, rules, 0o600); err != nil {
		t.Fatal(err)
	}
	succeed(t, tool(t, stack.Promtool, "check", "rules", path))
}

// selector finds a metric's name, and its labels if it has any.
var selector = regexp.MustCompile(`\b((?:kebridge|process)_[a-z_]+)(\{[^}]*\})?`)

func TestMetricsThatAreNamedExist(t *testing.T) {
	s := newScene(t, 1)
	bridge := runMonitored(t, s.config())
	bridge.waitSum("kebridge_partition_lag_records", 0)
	_, page := bridge.get("/metrics")
	lint := tool(t, stack.Promtool, "check", "metrics")
	lint.Stdin = strings.NewReader(page)
	succeed(t, lint)

	manual, lines := fileText(t, "../docs/operations.md"), strings.Split(page, "\n")
	named := strings.ReplaceAll(fileText(t, alertRules)+fileText(t, dashboard)+manual, `\"`, `"`)
	for _, found := range selector.FindAllStringSubmatch(named, -1) {
		name, label := found[1], regexp.MustCompile(`\w+="\w+"`).FindString(found[2])
		if !slices.ContainsFunc(lines, func(line string) bool {
			return strings.HasPrefix(line, name+"{") && strings.Contains(line, label) || label == "" && strings.Contains(" "+line, " "+name+" ")
		}) {
			t.Errorf("no metric %s", found[0])
		}
	}
	for _, served := range regexp.MustCompile(`# TYPE (kebridge_\w+)`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(manual, served[1]) {
			t.Errorf("%s is not in the docs", served[1])
		}
	}
}
