package e2e

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
)

// One bridge follows the table as it changes, and is killed in each round. Then another reads the
// whole topic into each engine, and so meets many changes of a row in one request.
func TestEnginesMirrorAPostgresTableThroughDebezium(t *testing.T) {
	engine := stacktest.Engine(t)
	t.Parallel()
	table := newCapturedTable(t)
	proxy := faultproxy.Start(t, engine, nil)
	live := table.newMirror(t, engine, proxy.URL)
	bridge := stacktest.Run(t, live.config)
	live.waitEqual()

	for round, migration := range []string{
		"ADD joined date, ADD level integer, DROP rank",
		"RENAME name TO full_name",
		"ALTER visits TYPE bigint, ALTER balance TYPE numeric(14, 4)",
	} {
		killed := killAfterWrites(proxy, bridge, 40*(round+1))
		// PostgreSQL logs no rows for a change of schema, so a migration has to touch them.
		table.sql(t, fmt.Sprintf(`SELECT setseed(0.%d); CALL change(100); ALTER TABLE customers %s;
			UPDATE customers SET active = active; CALL change(150)`, round+1, migration))
		stacktest.Eventually(t, killed)
		live.expireSessions()
		bridge = stacktest.Run(t, live.config)
		live.waitEqual()
	}
	live.check(bridge)

	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		late := table.newMirror(t, engine, engine)
		late.check(stacktest.Run(t, late.config))
	})
}

// killAfterWrites kills the bridge when the engine has taken that many more writes, before it hears
// of the last. The function that it returns fails until then.
func killAfterWrites(proxy *faultproxy.Proxy, bridge *stacktest.Process, writes int) func() error {
	var seen atomic.Int64
	proxy.SetRule(func(bulk faultproxy.Bulk) faultproxy.Fault {
		if seen.Add(int64(len(bulk.Items))) < int64(writes) {
			return faultproxy.Fault{}
		}
		return faultproxy.Fault{Rewrite: func(reply []byte) []byte {
			bridge.Kill()
			return reply
		}}
	})
	return func() error {
		if !bridge.Exited() || bridge.State().Exited() {
			return fmt.Errorf("the bridge was not killed, after %d of %d writes", seen.Load(), writes)
		}
		proxy.SetRule(nil)
		return nil
	}
}

// capturedTable is the table of testdata/debezium, and the topic to which Debezium sends its changes.
type capturedTable struct {
	database *stack.Postgres
	topic    *stacktest.Topic
}

func newCapturedTable(t *testing.T) capturedTable {
	t.Helper()
	database, err := stack.StartPostgres(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeServer(t, database.Close) })
	prefix := stacktest.Name(t)
	table := capturedTable{database, stacktest.CreateTopic(t, stacktest.Kafka(t), prefix+".public.customers", 3, nil)}
	for _, file := range []string{"workload.sql", "judge.sql"} {
		table.sql(t, textOfFile(t, filepath.Join("testdata", "debezium", file)))
	}
	// The snapshot has whole rows, whatever moved before it.
	table.sql(t, "SELECT setseed(0); CALL change(100); TRUNCATE moved")

	connect, err := stack.StartDebezium(t.Context(), stack.DebeziumOptions{Database: database, Broker: table.topic.Broker, Prefix: prefix})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("end of Connect's log:\n%s", connect.Tail())
		}
		closeServer(t, connect.Close)
	})
	return table
}

func closeServer(t *testing.T, stop func() error) {
	t.Helper()
	if err := stop(); err != nil {
		t.Error(err)
	}
}

// sql returns the rows that the statements select.
func (c capturedTable) sql(t *testing.T, statements string) []string {
	t.Helper()
	rows, err := c.database.SQL(statements)
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(rows, func(r rune) bool { return r == '\n' })
}

// mirror is an index that the config of examples/debezium fills from a table.
type mirror struct {
	capturedTable
	t              *testing.T
	config, group  string
	index, letters *stacktest.Index
}

// newMirror has the bridge reach the engine at node.
func (c capturedTable) newMirror(t *testing.T, engine, node string) *mirror {
	t.Helper()
	m := &mirror{capturedTable: c, t: t, group: stacktest.Name(t), index: stacktest.NewIndex(t, engine)}
	m.letters = stacktest.NamedIndex(t, engine, elastic.DeadLetterIndex(m.group))
	m.config = textOfFile(t, configExample{folder: "debezium"}.path("config.json"))
	for example, own := range map[string]string{
		"${KAFKA_BROKERS:-localhost:9092}": c.topic.Broker, "${ELASTIC_URL:-http://localhost:9200}": node,
		"example-shop.public.customers": c.topic.Name, "example-debezium": m.group, "example-customers": m.index.Name,
	} {
		if !strings.Contains(m.config, example) {
			t.Fatalf("the example's config has no %s", example)
		}
		m.config = strings.ReplaceAll(m.config, example, own)
	}
	return m
}

// expireSessions spares the test the wait until the broker misses a killed bridge.
func (m *mirror) expireSessions() {
	m.t.Helper()
	groups, err := m.topic.Client.Admin.DescribeGroups(m.t.Context(), m.group)
	if err != nil {
		m.t.Fatal(err)
	}
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group = m.group
	for _, member := range groups[m.group].Members {
		leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID})
	}
	reply, err := leave.RequestWith(m.t.Context(), m.topic.Client)
	if err == nil {
		err = kerr.ErrorForCode(reply.ErrorCode)
	}
	if err != nil {
		m.t.Fatal(err)
	}
}

// waitEqual waits until the documents' sources are the table's rows.
func (m *mirror) waitEqual() {
	m.t.Helper()
	stacktest.Eventually(m.t, m.compareSources)
}

func (m *mirror) compareSources() error {
	if letters := m.letters.Documents(); len(letters) > 0 {
		m.t.Fatalf("%d dead letters: %.2000s", len(letters), fmt.Sprint(letters))
	}
	var sources []string
	for id, source := range m.index.Documents() {
		if id != source.Get("id").Raw {
			return fmt.Errorf("document %s holds %.2000s", id, source.Raw)
		}
		sources = append(sources, source.Raw)
	}
	differences := m.sql(m.t, "SELECT differences($json$["+strings.Join(sources, ",")+"]$json$)")
	if len(differences) > 0 {
		return errors.New(fmt.Sprintln(len(differences), "fields differ:") + strings.Join(differences[:min(len(differences), 30)], "\n"))
	}
	return nil
}

// check lets the bridge catch up, stops it, and judges the index.
func (m *mirror) check(bridge *stacktest.Process) {
	m.t.Helper()
	m.topic.WaitCommitted(m.group)
	if code := bridge.Terminate(); code != 0 {
		m.t.Fatalf("exit code %d", code)
	}
	if err := m.compareSources(); err != nil {
		m.t.Fatal(err)
	}
	m.checkSearches()
	m.checkSums()
	m.checkStatus()
	wantSuccess(m.t, m.config, "verify")
}

// answers returns the rows of a view of judge.sql.
func (m *mirror) answers(view string) []gjson.Result {
	m.t.Helper()
	var answers []gjson.Result
	for _, row := range m.sql(m.t, "SELECT * FROM "+view) {
		answers = append(answers, gjson.Parse(row))
	}
	if len(answers) == 0 {
		m.t.Fatalf("%s is empty, so it proves nothing", view)
	}
	return answers
}

func (m *mirror) checkSearches() {
	m.t.Helper()
	for _, search := range m.answers("searches") {
		var got, want []int64
		for _, id := range search.Get("ids").Array() {
			want = append(want, id.Int())
		}
		query := search.Get("query").Raw
		for _, id := range m.index.Search(`{"size":1000,"_source":false,"query":` + query + `}`).Get("hits.hits.#._id").Array() {
			got = append(got, id.Int())
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			m.t.Errorf("%s finds\n%v, and PostgreSQL\n%v", query, got, want)
		}
	}
}

func (m *mirror) checkSums() {
	m.t.Helper()
	for _, want := range m.answers("sums") {
		field := want.Get("field").Raw
		got := m.index.Search(`{"size":0,"aggs":{"all":{"sum":{"field":` + field + `}}}}`).Get("aggregations.all.value")
		// The engine adds doubles, which have nearly 16 digits.
		if math.Abs(got.Float()-want.Get("sum").Float()) > 1e-15*want.Get("magnitude").Float() {
			m.t.Errorf("the sum of %s is %s, and in PostgreSQL %s", field, got.Raw, want.Get("sum").Raw)
		}
	}
}

// checkStatus wants each large value that a change of key left behind to be counted, and no flaw but
// that and the digits of weight, which no double holds.
func (m *mirror) checkStatus() {
	m.t.Helper()
	stdout, stderr, code := stacktest.Output(m.t, m.config, "status", "--json")
	if code != 0 {
		m.t.Fatalf("status: exit code %d\n%s%s", code, stdout, stderr)
	}
	counted := map[string]int64{}
	for _, entry := range gjson.Get(stdout, "kafka.inexact").Array() {
		if field := entry.Get("field").Str; entry.Get("flaw").Str == "unknown" {
			counted[field] += entry.Get("count").Int()
		} else if field != "weight" {
			m.t.Errorf("status reports %s", entry.Raw)
		}
	}
	// It also counts the rows that have been deleted or completed since.
	for _, absent := range m.answers("absences") {
		field, least := absent.Get("field").Str, absent.Get("rows").Int()
		if counted[field] < least {
			m.t.Errorf("status counts %d unknown values of %s, want at least %d", counted[field], field, least)
		}
		delete(counted, field)
	}
	if len(counted) > 0 {
		m.t.Errorf("status counts unknown values of %v", slices.Sorted(maps.Keys(counted)))
	}
}
