package bench

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestNamesAreUniqueAndBaselinesExist(t *testing.T) {
	listed := map[string]bool{"": true}
	for _, s := range Scenarios() {
		if listed[s.name] || !listed[s.baseline] {
			t.Errorf("%s is listed twice, or before its baseline %q", s.name, s.baseline)
		}
		listed[s.name] = true
	}
}

func TestSelectBringsTheBaseline(t *testing.T) {
	for peer, want := range map[bool][]string{true: {"json/200B-rsyslog", "indexer/200B"}, false: {"indexer/200B"}} {
		chosen, err := Select(regexp.MustCompile("indexer/200B"), peer)
		if err != nil || !slices.EqualFunc(chosen, want, func(s Scenario, name string) bool { return s.name == name }) {
			t.Errorf("with peer %t: %d scenarios (%v), want %v", peer, len(chosen), err, want)
		}
	}
}

func TestTheTableComparesMedians(t *testing.T) {
	var table strings.Builder
	err := writeTable(&table, []Scenario{{name: "a"}, {name: "failed"}, {name: "b", baseline: "a"}}, map[string][]figures{
		"a": {{rate: 100, cpuMicros: 8, engineMicros: 72}},
		"b": {{rate: 900, cpuMicros: 2, engineMicros: 38}, {rate: 300, cpuMicros: 1, engineMicros: 50}, {rate: 200, cpuMicros: 7}},
	})
	_, rows, _ := strings.Cut(table.String(), "\n")
	if got, want := strings.Join(strings.Fields(rows), " "), "a 100 8.00 72 - - - - - - - - - - b 300 2.00 38 - - - - - - a 3.00 0.25 0.50"; err != nil || got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}
