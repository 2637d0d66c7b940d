package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// fileScene is a scene with a folder. Its config names no brokers, unless it has a status topic.
type fileScene struct {
	*scene
	dir string
}

func newFileScene(t *testing.T) fileScene {
	t.Helper()
	return fileScene{newScene(t, 1), t.TempDir()}
}

// withStatus leaves the status topic for the import to create.
func (s fileScene) withStatus() fileScene {
	s.topic.Delete()
	s.source = fmt.Sprintf(`,"bootstrap.servers":%q,"statusTopic":%q`, s.topic.Broker, s.topic.Name)
	return s
}

func (s fileScene) config() string {
	return fmt.Sprintf(`{"sourceConfig":{"group.id":%q%s},"transformConfig":{%s},"sinkConfig":{"node":%q,"defaultIndex":%q,%s}}`,
		s.group, s.source, s.transform, s.proxy.URL, s.index.Name, s.sink)
}

func (s fileScene) write(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s fileScene) has(name string) bool {
	_, err := os.Stat(filepath.Join(s.dir, name))
	return err == nil
}

func (s fileScene) start(stdin string, args ...string) *stacktest.Process {
	s.t.Helper()
	cmd := stacktest.Command(s.t, stacktest.Build(s.t, stack.MainPackage), s.config(), append([]string{"import"}, args...)...)
	cmd.Dir, cmd.Stdin = s.dir, strings.NewReader(stdin)
	return stacktest.Start(s.t, cmd)
}

// load runs an import in the folder, checks its exit code, and returns all that it printed.
func (s fileScene) load(wantCode int, stdin string, args ...string) string {
	s.t.Helper()
	process := s.start(stdin, args...)
	if code := process.Wait(); code != wantCode {
		s.t.Fatalf("import %v: exit code %d, want %d", args, code, wantCode)
	}
	return process.Logs()
}

func (s fileScene) statuses(name string) (statuses []gjson.Result) {
	for _, record := range s.topic.Records() {
		if status := gjson.ParseBytes(record.Value); status.Get("metadata.name").Str == name {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

func (s fileScene) wantStates(name, want string) {
	s.t.Helper()
	var states []string
	for _, status := range s.statuses(name) {
		states = append(states, status.Get("status").Str)
	}
	if got := strings.Join(slices.Compact(states), " "); got != want {
		s.t.Errorf("%s went through %s, want %s", name, got, want)
	}
}

func jsonLines(from, count int) string { return strings.Join(numbered(from, count), "\n") + "\n" }

func gzipOf(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestImportGivesEachRecordOneDocument(t *testing.T) {
	s := newFileScene(t)
	const same = `{"n":1}` + "\n"
	s.write("a/x.jsonl", same+same)
	s.write("b/x.jsonl", same+`{"n":2}`)
	s.write("b/array.json.gz", gzipOf("[\n {\n  \"n\": 3\n },\n {\"n\": 4}\n]"))
	s.write("b/pretty", "{\n \"n\": 5\n}\n")
	s.write("b/app.log", "[10:00] said \"up\"\n")
	s.write("b/.partial", same)
	s.load(0, same, ".", "-", "a/x.jsonl")
	s.wantCounts(9, 0)
	if len(phraseHits(s.index, "message", "said up")) != 1 {
		t.Error("the line of text cannot be found")
	}
	ids := slices.Sorted(maps.Keys(s.index.Documents()))

	s.write("a/x.jsonl", "\ufeff\r\n"+`{"n":1}`+"\r\n\r\n"+`{"n":1}`)
	s.write("b/pretty", "{\r\n\r\n \"n\": 5\r\n}")
	s.load(0, same, s.dir, "-")
	if again := slices.Sorted(maps.Keys(s.index.Documents())); !slices.Equal(ids, again) {
		t.Errorf("ids %v, then %v", ids, again)
	}

	s.write("a/x.jsonl", same+same+same)           // grown
	s.write("b/x.jsonl", `{"n":6}`+"\n"+`{"n":2}`) // rotated
	s.load(0, "", ".")
	s.wantCounts(12, 0)
}

func TestABadLineIsADeadLetterThatNamesItsPlace(t *testing.T) {
	s := newFileScene(t)
	s.sink = `"onReject":"deadLetter","bulk":{"maxMessageBytes":100,"concurrency":1}`
	path := s.write("in.jsonl", "{\"n\":1}\n\n{\"n\":\n{\"n\":\"text\"}\n{\"long\":\""+strings.Repeat("x", 200)+"\"}\n{\"n\":2}\n")
	s.load(0, "", path)
	s.load(0, "", path)
	s.wantCounts(2, 3)
	var lines []string
	for _, letter := range s.letters.Documents() {
		line := letter.Get(`kebridge.kafka.headers.#(key=="line").value`).Str
		if lines = append(lines, line); !strings.Contains(letter.Get("kebridge.deadLetter.remedy").Str, "in.jsonl:"+line) {
			t.Errorf("no place in %s", letter.Raw)
		}
	}
	if slices.Sort(lines); !slices.Equal(lines, []string{"3", "4", "5"}) {
		t.Errorf("dead letters for lines %v", lines)
	}
}

func TestImportWithHiddenValues(t *testing.T) {
	s := newFileScene(t)
	s.transform = `"filters":[{"type":"exclude","fields":["pin"]}]`
	s.load(0, `{"n":1,"pin":"1111"}`)
	s.load(0, `{"n":2,"pin":"1111"}`)
	s.load(0, `{"n":2,"pin":"2222"}`) // the same id, which thus says nothing about the pin
	s.write("in.jsonl", "\n{\"pin\":\"3333\n")
	s.load(1, "", "in.jsonl", "--cleanup", "delete")
	s.wantCounts(2, 1)
	if letter := onlyDocument(t, s.letters).Raw; !strings.Contains(letter, "in.jsonl:2") || strings.Contains(letter, "pin") || !s.has("in.jsonl") {
		t.Errorf("the only copy is kept: %t; the letter is %s", s.has("in.jsonl"), letter)
	}
}

func TestALaterFileWinsAnID(t *testing.T) {
	s := newFileScene(t)
	s.sink = `"documentId":"{{ $.id }}"`
	s.write("1.jsonl", strings.Repeat(`{"id":"a","day":1}`+"\n", 2000))
	s.write("2.jsonl", `{"id":"a","day":2}`)
	if s.load(0, "", "."); onlyDocument(t, s.index).Get("day").Int() != 2 {
		t.Error("the earlier file's record won")
	}
}

func TestADatedIndexNeedsATimestamp(t *testing.T) {
	s := newFileScene(t)
	dated := stacktest.NamedIndex(t, s.index.Engine, s.index.Name+"-2026.03.01")
	s.index = &stacktest.Index{Name: s.index.Name + "-{{ date($timestamp, 'yyyy.MM.dd') }}"}
	for _, args := range [][]string{nil, {"--timestamp", "2d"}, {"--timestamp", "now"}} {
		if logs := s.load(2, "{}", args...); !strings.Contains(logs, "--timestamp") {
			t.Error(logs)
		}
	}
	s.load(0, "{}", "--timestamp", "2026-03-01")
	dated.WaitCount(1)
}

func TestFileStatusSequences(t *testing.T) {
	s := newFileScene(t).withStatus()
	const stored = "SCHEDULED STARTED READING COMPLETED COMMITTED"
	content, packed := jsonLines(0, 3), gzipOf(jsonLines(0, 500))
	s.write("in/good.jsonl", content)
	s.write("in/binary", "\x7fELF\x00\x00")
	s.write("in/cut.gz", packed[:len(packed)/2])
	s.load(1, "", "in", "missing", "--cleanup", "move", "--move-to", "in/done")
	s.wantStates("good.jsonl", stored+" CLEANED")
	s.wantStates("binary", "SCHEDULED INVALID")
	s.wantStates("missing", "SCHEDULED INVALID")
	s.wantStates("cut.gz", "SCHEDULED STARTED READING FAILED")
	if s.has("in/good.jsonl") || !s.has("in/done/good.jsonl") || !s.has("in/binary") || !s.has("in/cut.gz") {
		t.Error("the wrong files were moved")
	}
	good := s.statuses("good.jsonl")
	const fields = "[metadata.size,metadata.hash,offset.position,offset.rows]"
	start := fmt.Sprintf("[%d,%d,", len(content), crc32.ChecksumIEEE([]byte(content)))
	if first, last := good[0].Get(fields).Raw, good[len(good)-1].Get(fields).Raw; first != start+"-1,-1]" || last != start+"24,3]" {
		t.Errorf("from %s to %s", first, last)
	}
	if keys := good[0].Get("[@keys,metadata.@keys,offset.@keys]").Raw; keys !=
		`[["hostname","status","metadata","offset"],["name","path","size","lastModified","inode","hash"],["position","rows","timestamp"]]` {
		t.Errorf("fields %s", keys)
	}
	configs, err := s.topic.Client.Admin.DescribeTopicConfigs(t.Context(), s.topic.Name)
	if err != nil || !slices.ContainsFunc(configs[0].Configs, func(c kadm.Config) bool { return c.Key == "cleanup.policy" && c.MaybeValue() == "compact" }) {
		t.Errorf("the topic is not compacted: %v", err)
	}

	s.write("in/good.jsonl", jsonLines(7, 1))
	if s.load(0, "", "in/good.jsonl", "--cleanup", "move", "--move-to", "in/done"); !s.has("in/done/good.jsonl.1") {
		t.Error("a moved file was replaced")
	}
	s.sink = `"onReject":"halt"`
	s.write("halts.jsonl", "{}\nbroken\n")
	if logs := s.load(1, "", "halts.jsonl", "--cleanup", "delete"); !strings.Contains(logs, "halts.jsonl:2") || !s.has("halts.jsonl") {
		t.Error(logs)
	}
	out, _, code := stacktest.Output(t, s.config(), "status", "--files", "--json")
	if got := gjson.Get(out, "files.#.status").Raw; code != 1 || got != `["FAILED","INVALID","FAILED","CLEANED","INVALID"]` {
		t.Errorf("exit code %d: %s", code, out)
	}
}

func TestAKilledImportResumes(t *testing.T) {
	s := newFileScene(t).withStatus()
	s.sink = `"bulk":{"maxBytes":20000,"bufferBytes":200000,"concurrency":1}`
	const count = 3000
	s.write("1.jsonl", jsonLines(-5, 5))
	s.write("2.jsonl", jsonLines(0, count))
	s.proxy.SetRule(whenHolding(`"n":2000}`, faultproxy.Fault{Hang: true}))
	killed := s.start("", ".")
	s.waitBulks(1)
	stacktest.Eventually(t, func() error {
		if !slices.ContainsFunc(s.statuses("2.jsonl"), func(status gjson.Result) bool { return status.Get("offset.rows").Int() > 1000 }) {
			return errors.New("no checkpoint yet")
		}
		return nil
	})
	killed.Kill()
	s.proxy.SetRule(nil)
	sent := func(args ...string) (items int) {
		s.proxy.TakeSeen()
		s.load(0, "", append(args, ".")...)
		for _, bulk := range s.proxy.Seen() {
			items += len(bulk.Items)
		}
		return items
	}
	if items := sent(); items < 1000 || items >= 2000 {
		t.Errorf("the second import sent %d records", items)
	}
	s.wantCounts(count+5, 0)
	s.wantStates("1.jsonl", "SCHEDULED STARTED READING COMPLETED COMMITTED")

	s.write("2.jsonl", jsonLines(0, count+1))
	if items := sent(); items != 1 {
		t.Errorf("a file that grew by one record sent %d", items)
	}
	s.write("1.jsonl", strings.Replace(jsonLines(-5, 5), "-3", "-9", 1))
	if items := sent("--cleanup", "delete"); items != 5 || s.has("1.jsonl") || s.has("2.jsonl") {
		t.Errorf("a changed file of five records sent %d, or a file is still there", items)
	}
	s.wantCounts(count+7, 0)
}

func TestAFileThatGrowsDuringItsImportIsNotCleaned(t *testing.T) {
	s := newFileScene(t)
	s.write("live.jsonl", jsonLines(0, 1))
	release := make(chan struct{})
	s.proxy.SetRule(faultproxy.Always(faultproxy.Fault{Hold: release}))
	process := s.start("", ".", "--cleanup", "delete")
	s.waitBulks(1)
	if !s.has("live.jsonl") {
		t.Fatal("the file was deleted before it was stored")
	}
	s.write("live.jsonl", jsonLines(0, 2))
	close(release)
	if code := process.Wait(); code != 1 || !s.has("live.jsonl") {
		t.Errorf("exit code %d", code)
	}
}

func TestAFileIsKeptWhenItsDeadLetterWasCutToFit(t *testing.T) {
	s := newFileScene(t)
	s.proxy.SetRule(faultproxy.LimitSize(50_000))
	s.write("large.jsonl", "{}\nbroken "+strings.Repeat("x", 100_000)+"\n")
	s.write("small.jsonl", "{}\nbroken\n")
	logs := s.load(1, "", ".", "--cleanup", "delete")
	s.wantCounts(2, 2)
	if !s.has("large.jsonl") || s.has("small.jsonl") || !strings.Contains(logs, "only copy") {
		t.Errorf("only the file whose letter lacks its value should be left:\n%s", logs)
	}
}

func TestAFileIsKeptWhenARecordHasTooManyLettersToCopyIt(t *testing.T) {
	s := newFileScene(t)
	s.transform, s.sink = explodeParts, idThatIsMissing
	s.write("parts.jsonl", `{"part":[`+strings.Repeat(`"`+strings.Repeat("x", 4000)+`",`, 99)+"1]}\n")
	if logs := s.load(1, "", ".", "--cleanup", "delete"); !s.has("parts.jsonl") || !strings.Contains(logs, "only copy") {
		t.Errorf("the file should be left:\n%s", logs)
	}
}

func TestAFileThatWentToAnotherEngineIsNotDeleted(t *testing.T) {
	s := newFileScene(t).withStatus()
	s.write("in.jsonl", jsonLines(0, 3))
	s.load(0, "", ".")

	s.proxy = faultproxy.Start(t, s.index.Engine, nil)
	for _, count := range []int{3, 4, 4} { // skipped, resumed, and skipped with the status of the resumption
		s.write("in.jsonl", jsonLines(0, count))
		if logs := s.load(1, "", ".", "--cleanup", "delete"); !s.has("in.jsonl") || !strings.Contains(logs, "--again") {
			t.Fatal(logs)
		}
	}
	if s.load(0, "", ".", "--cleanup", "delete", "--again"); s.has("in.jsonl") {
		t.Error("the file is left, though all of it was sent")
	}
	s.wantCounts(4, 0)
}

func TestReplayHoldsTheBeginningOfALongLine(t *testing.T) {
	s := newFileScene(t)
	s.source = fmt.Sprintf(`,"bootstrap.servers":%q,"topics":[%q],"valueFormat":"text"`, s.topic.Broker, s.topic.Name)
	s.sink = `"bulk":{"maxMessageBytes":100}`
	s.load(0, "short\n"+strings.Repeat("long ", 100)+"\n")
	s.wantCounts(1, 1)
	out, logs, code := stacktest.Output(t, s.config(), "replay", "--json")
	if code != 1 || gjson.Get(out, "held").Int() != 1 {
		t.Errorf("exit code %d: %s%s", code, out, logs)
	}
	s.wantCounts(1, 1)
}

func TestAnImportIsReplayedWithoutKafkaOrAGroup(t *testing.T) {
	s := newFileScene(t)
	config := func(onReject string) string {
		return fmt.Sprintf(`{"sinkConfig":{"node":%q,"defaultIndex":%q,"onReject":%q,"deadLetter":{"index":%q}}}`, s.proxy.URL, s.index.Name, onReject, s.letters.Name)
	}
	s.index.Call(http.MethodPut, "", `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	stacktest.Output(t, config("deadLetter"), "import", s.write("a.jsonl", `{"n":"x"}`))
	s.wantCounts(0, 1)
	if out, logs, code := stacktest.Output(t, config("rescue"), "replay"); code != 0 {
		t.Errorf("exit code %d: %s%s", code, out, logs)
	}
	s.wantCounts(1, 0)
}
