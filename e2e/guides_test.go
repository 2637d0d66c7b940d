package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const guides = "../docs/guides"

var (
	guideBlock = regexp.MustCompile("(?ms)^```(jsonc|console)\n(.*?)^```")
	kcatLine   = regexp.MustCompile(`^kcat -P -b \S+ -t (\S+)(?: -K '(.)' -Z)? -l (\S+)$`)
)

// TestTheGuidesGiveWhatTheyShow follows each guide from top to bottom. A jsonc block is saved as
// config.json. In a console block, a line after "$ " is run, and must print the lines below it,
// where "…" stands for any text and the width of a space does not count.
func TestTheGuidesGiveWhatTheyShow(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(guides + "/*.md") // the pattern is valid
	if len(pages) == 0 {
		t.Fatal("there is no guide")
	}
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r := newGuideReader(t)
			for _, block := range guideBlock.FindAllStringSubmatch(r.ours.Replace(fileText(t, page)), -1) {
				if block[1] == "jsonc" {
					r.save(block[2])
					continue
				}
				for _, step := range strings.Split("\n"+block[2], "\n$ ")[1:] {
					command, shown, _ := strings.Cut(step, "\n")
					r.enter(command, shown)
				}
			}
			if r.bridge == nil {
				t.Error("the guide never starts the bridge")
			}
		})
	}
}

// guideReader does what a guide says, in a copy of its folder, on the test's servers and under names of its own.
type guideReader struct {
	t                     *testing.T
	folder, engine, group string
	prefix                string
	ours                  *strings.Replacer
	topic                 *stacktest.Topic
	bridge                *stacktest.Process
}

func newGuideReader(t *testing.T) *guideReader {
	t.Helper()
	r := &guideReader{t: t, folder: t.TempDir(), engine: stacktest.Engine(t), prefix: stacktest.Name(t) + "-"}
	r.ours = strings.NewReplacer("localhost:9092", stacktest.Kafka(t), "http://localhost:9200", r.engine, "guide-", r.prefix)
	removeWithPrefix(t, r.engine, r.prefix)
	removeWithPrefix(t, r.engine, "kebridge-dead-letters-"+r.prefix)
	if err := os.CopyFS(r.folder, os.DirFS(guides)); err != nil {
		t.Fatal(err)
	}
	return r
}

// save writes the config, and creates the topic of a guide's first one.
func (r *guideReader) save(config string) {
	r.t.Helper()
	parsed, err := conf.Parse([]byte(config))
	if err == nil {
		err = os.WriteFile(filepath.Join(r.folder, "config.json"), []byte(config), 0o600)
	}
	if err != nil {
		r.t.Fatal(err)
	}
	if source := gjson.GetBytes(parsed.JSON, "sourceConfig"); r.topic == nil {
		r.topic, r.group = stacktest.CreateTopic(r.t, stacktest.Kafka(r.t), source.Get("topics.0").Str, 1, nil), source.Get(`group\.id`).Str
	}
}

func (r *guideReader) enter(command, shown string) {
	r.t.Helper()
	if command == "kill -HUP %1" {
		r.bridge.Signal(syscall.SIGHUP)
		return
	}
	if found := kcatLine.FindStringSubmatch(command); found != nil {
		r.produce(found[1], found[2], found[3])
		return
	}
	binary := stacktest.Build(r.t, stack.MainPackage)
	shell := exec.Command("sh", "-c", "exec "+strings.TrimSuffix(command, " &"))
	shell.Dir, shell.Env = r.folder, append(os.Environ(), "GORACE=atexit_sleep_ms=0", "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	if strings.HasSuffix(command, " &") {
		r.bridge = stacktest.Start(r.t, shell)
		return
	}
	if r.bridge != nil { // A person is slower than the bridge and the engine's refresh.
		r.topic.WaitCommitted(r.group)
		stacktest.Call(r.t, http.MethodPost, r.engine+"/*"+r.prefix+"*/_refresh", "")
	}
	process := stacktest.Start(r.t, shell)
	code, printed := process.Wait(), process.Logs()
	// 1 is a finding, which the guide must then show.
	if code > 1 || code != 0 && strings.TrimSpace(shown) == "" {
		r.t.Fatalf("%s: exit code %d", command, code)
	}
	rest := strings.Join(strings.Fields(printed), " ")
	for line := range strings.Lines(shown) {
		for piece := range strings.SplitSeq(line, "…") {
			var found bool
			if _, rest, found = strings.Cut(rest, strings.Join(strings.Fields(piece), " ")); !found {
				r.t.Fatalf("%s did not print this line, or not in the guide's order:\n%s", command, line)
			}
		}
	}
}

// produce stands in for kcat, which sends each line of a file as a record. A separator divides key and value, and an empty value is then null.
func (r *guideReader) produce(topic, separator, file string) {
	r.t.Helper()
	if topic != r.topic.Name {
		r.t.Fatalf("the config does not read %s", topic)
	}
	written := time.Now()
	for line := range strings.Lines(fileText(r.t, filepath.Join(r.folder, file))) {
		written = written.Add(time.Millisecond) // A search prints the newest first.
		record := &kgo.Record{Value: []byte(strings.TrimSuffix(line, "\n")), Timestamp: written}
		if separator != "" {
			key, value, _ := strings.Cut(string(record.Value), separator)
			if record.Key, record.Value = []byte(key), []byte(value); value == "" {
				record.Value = nil
			}
		}
		r.topic.Produce(record)
	}
}
