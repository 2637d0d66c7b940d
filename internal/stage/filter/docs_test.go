package filter_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheExamplesInTheDocs(t *testing.T) {
	checkExamples(t, "filters.md")
	checkExamples(t, "parsers.md")
	checkExamples(t, "migrating.md")
}

func checkExamples(t *testing.T, name string) {
	t.Helper()
	page, err := os.ReadFile("../../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```json\n\\[(.*?)\\]\n```\n```text(.*?)\n```").FindAllStringSubmatch(string(page), -1)
	if want := strings.Count(string(page), "```json\n"); len(blocks) != want || want == 0 {
		t.Fatalf("%d of %d chains are followed by messages", len(blocks), want)
	}
	for _, block := range blocks {
		for _, exchange := range strings.Split(block[2], "\nin  ")[1:] {
			if body, want, fails := strings.Cut(exchange, "\nletter "); fails {
				check(t, []example{{block[1], body, "fails: "}})
				if got := compile(t, block[1]).Redact(body); got != want {
					t.Errorf("the letter for %s holds %s", body, got)
				}
				continue
			}
			lines := strings.Split(exchange, "\nout ")
			check(t, []example{{block[1], lines[0], strings.Join(lines[1:], " ")}})
		}
	}
}
