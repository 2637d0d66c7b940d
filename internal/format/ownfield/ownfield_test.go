package ownfield

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestOriginReadsATimeHoweverTheEngineSpellsIt(t *testing.T) {
	for _, stamp := range []string{`1798879300522`, `"1798879300522"`, `"2027-01-02T08:41:40.522Z"`} {
		if _, at, _ := Origin(gjson.Parse(`{"topic":"t","timestamp":` + stamp + `}`)); at.UnixMilli() != 1798879300522 {
			t.Errorf("%s gives %s", stamp, at.UTC())
		}
	}
}
