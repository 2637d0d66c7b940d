package setaside

import (
	"math/rand/v2"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// A mark may forget what was cleared, if it says so, but never clears more.
func TestMarkSurvivesItsCommit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	overflows := 0
	for _, letters := range []int64{1, 2, 10, 300, 3000, 20_000} {
		p := kafkaread.Partition{TopicID: "id", End: letters}
		m, cleared := parseMark(kafkaread.Commit{}, p), make([]bool, letters)
		for _, offset := range random.Perm(int(letters))[:letters*2/3] {
			m.clear(int64(offset), int64(offset)+1)
			cleared[offset] = true
		}
		commit, whole := m.commit()
		if len(commit.Metadata) > 4096 {
			t.Errorf("%d letters: %d bytes of metadata", letters, len(commit.Metadata))
		}
		if !whole {
			overflows++
		}
		open := make([]bool, letters)
		for _, r := range parseMark(commit, p).open(p) {
			for offset := r.From; offset < r.To; offset++ {
				open[offset] = true
			}
		}
		for offset := range open {
			if open[offset] == cleared[offset] && (whole || !open[offset]) {
				t.Fatalf("%d letters: offset %d has cleared %t and open %t", letters, offset, cleared[offset], open[offset])
			}
		}
		p.TopicID = "recreated"
		if open := offsets.Total(parseMark(commit, p).open(p)); open != letters {
			t.Errorf("%d of a recreated topic's %d letters are open", open, letters)
		}
	}
	if overflows != 1 {
		t.Errorf("%d marks overflowed, want the largest", overflows)
	}
}

func TestMarkFormat(t *testing.T) {
	m := &mark{topicID: "id", cleared: []offsets.Range{{From: 7, To: 9}, {To: 5}}}
	if got, _ := m.commit(); got != (kafkaread.Commit{Offset: 5, Metadata: "kebridge-cleared-1 id BAQ"}) {
		t.Errorf("got %+v", got)
	}
}
