package ownfield

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestProvenanceReadsATimeHoweverTheEngineSpellsIt(t *testing.T) {
	for _, stamp := range []string{`1798879300522`, `"1798879300522"`, `"2027-01-02T08:41:40.522Z"`} {
		if record, _, _ := Provenance(gjson.Parse(`{"kafka":{"topic":"t","timestamp":` + stamp + `}}`)); record.Timestamp.UnixMilli() != 1798879300522 {
			t.Errorf("%s gives %s", stamp, record.Timestamp.UTC())
		}
	}
}
