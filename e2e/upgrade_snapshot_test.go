package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"testing"

	"github.com/tidwall/sjson"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// snapshot is all that a bridge has stored for one partition, in the engine and in Kafka.
type snapshot struct {
	Offset int64 `json:"offset"`
	// Note is the commit's. Its topic id is that of a topic that is long gone.
	Note          string         `json:"note"`
	Index         *savedIndex    `json:"index"`
	LetterIndex   *savedIndex    `json:"letterIndex,omitempty"`
	LetterRecords []savedMessage `json:"letterRecords,omitempty"`
}

type savedIndex struct {
	Definition json.RawMessage `json:"definition"`
	Documents  []savedDocument `json:"documents"`
}

// savedDocument holds its source as text, which keeps every byte.
type savedDocument struct {
	ID      string `json:"id"`
	Version int64  `json:"version"`
	Source  string `json:"source"`
}

type savedMessage struct {
	Key     string      `json:"key"`
	Value   string      `json:"value"`
	Headers [][2]string `json:"headers"`
}

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// save writes a scene's snapshot to a file. Its dead letters are in the topic, if there is one.
func (s *scene) save(path string, letters *stacktest.Topic) {
	commits, err := s.topic.Client.Admin.FetchOffsets(s.t.Context(), s.group)
	mustSucceed(s.t, err)
	commit := commits[s.topic.Name][0]
	saved := snapshot{Offset: commit.At, Note: commit.Metadata, Index: saveIndex(s.t, s.index)}
	if letters == nil {
		saved.LetterIndex = saveIndex(s.t, s.letters)
	} else {
		for _, record := range letters.Records() {
			message := savedMessage{Key: string(record.Key), Value: string(record.Value)}
			for _, header := range record.Headers {
				message.Headers = append(message.Headers, [2]string{header.Key, string(header.Value)})
			}
			saved.LetterRecords = append(saved.LetterRecords, message)
		}
	}
	text, err := json.MarshalIndent(saved, "", " ")
	mustSucceed(s.t, err)
	mustSucceed(s.t, os.WriteFile(path, append(text, '\n'), 0o600))
}

func saveIndex(t *testing.T, index *stacktest.Index) *savedIndex {
	definition := index.Call(http.MethodGet, "", "").Get("*").Raw
	for _, enginesOwn := range []string{"uuid", "creation_date", "provided_name", "version", "routing"} {
		var err error
		definition, err = sjson.Delete(definition, "settings.index."+enginesOwn)
		mustSucceed(t, err)
	}
	saved := &savedIndex{Definition: json.RawMessage(definition)}
	for _, hit := range index.Search(`{"size":100,"version":true}`).Get("hits.hits").Array() {
		saved.Documents = append(saved.Documents, savedDocument{hit.Get("_id").Str, hit.Get("_version").Int(), hit.Get("_source").Raw})
	}
	return saved
}

// restore puts back what save wrote.
func (s *scene) restore(path string, letters *stacktest.Topic) {
	text, err := os.ReadFile(path)
	mustSucceed(s.t, err)
	var saved snapshot
	mustSucceed(s.t, json.Unmarshal(text, &saved))
	saved.Index.restore(s.index)
	if letters == nil {
		saved.LetterIndex.restore(s.letters)
	}
	for _, message := range saved.LetterRecords {
		record := &kgo.Record{Key: []byte(message.Key), Value: []byte(message.Value)}
		for _, header := range message.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: header[0], Value: []byte(header[1])})
		}
		letters.Produce(record)
	}
	topics, err := s.topic.Client.Admin.ListTopics(s.t.Context(), s.topic.Name)
	mustSucceed(s.t, err)
	id := topics[s.topic.Name].ID
	note, err := sjson.Set(saved.Note, "topicId", base64.RawStdEncoding.EncodeToString(id[:]))
	mustSucceed(s.t, err)
	s.commitAt(saved.Offset, note)
}

func (saved *savedIndex) restore(index *stacktest.Index) {
	index.Call(http.MethodPut, "", string(saved.Definition))
	for _, d := range saved.Documents {
		index.Call(http.MethodPut, fmt.Sprintf("/_doc/%s?version_type=external&version=%d", url.PathEscape(d.ID), d.Version), d.Source)
	}
}

func (s *scene) commitAt(offset int64, note string) {
	offsets := kadm.Offsets{}
	offsets.Add(kadm.Offset{Topic: s.topic.Name, At: offset, LeaderEpoch: -1, Metadata: note})
	mustSucceed(s.t, s.topic.Client.Admin.CommitAllOffsets(s.t.Context(), s.group, offsets))
}
