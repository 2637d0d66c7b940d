package grok_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/grok"
)

func TestEveryStandardPatternCompiles(t *testing.T) {
	library := grok.NewLibrary(nil)
	for name := range library {
		if _, err := library.Compile("%{"+name+"}", true); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFind(t *testing.T) {
	for _, c := range [][3]string{
		{`%{WORD:a} %{GREEDYDATA:b}`, "one two\nthree", "a=one b=two\nthree"},
		{`%{WORD:a} %{GREEDYDATA:b}!`, "one two! three", "a=one b=two"},
		{`%{WORD:a} %{DATA:b}`, "one two", "a=one b="},
		{`%{GREEDYDATA:all}`, "one", "all=one"},
		{`%{INT:n}$|x%{GREEDYDATA:rest}`, "12", "n=12"},
		{`%{LOGLEVEL:level} a`, "WARN A", "no match"},
		{`(?<user.name>\w+)(-\d)? %{INT:[http][status]} %{NOTSPACE:@timestamp}`, "ann-1 200 t", "user.name=ann http.status=200 @timestamp=t"},
		{`GET %{URIPATHPARAM:path}`, "GET /?q=1", "path=/?q=1"},
		{`^%{IPORHOST:h} `, "10.0.0.1 12:00:00", "h=10.0.0.1"},
		{`^%{IPORHOST:h} `, "db-1.example.com x", "h=db-1.example.com"},
		{`^%{IPORHOST:h} `, "fe80::1 x", "h=fe80::1"},
		{`^%{IPORHOST:h} `, "2001:DB8:0:0:0:0:0:f x", "h=2001:DB8:0:0:0:0:0:f"},
		{`^%{IPORHOST:h} `, "0:0:0:0:0:ffff:10.0.0.1 x", "h=0:0:0:0:0:ffff:10.0.0.1"},
		{`\%{2}`, "%%", ""},
	} {
		pattern, err := grok.NewLibrary(nil).Compile(c[0], true)
		if err != nil {
			t.Fatal(err)
		}
		got, spans := []string{"no match"}, pattern.Find(c[1])
		if spans != nil {
			got = nil
			for i, capture := range pattern.Captures() {
				if spans[2*i] >= 0 {
					got = append(got, capture.Field+"="+c[1][spans[2*i]:spans[2*i+1]])
				}
			}
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s on %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestMistakes(t *testing.T) {
	own := map[string]string{"LOOP": "a%{LOOP}", "D0": "0123456789"}
	for i := range 40 {
		own[fmt.Sprint("D", i+1)] = fmt.Sprintf("%%{D%d}%%{D%[1]d}", i)
	}
	for pattern, want := range map[string]string{
		`%{LOGLEVL:l}`: `did you mean "LOGLEVEL"`, `%{LOOP}`: "by way of itself", `%{D40}`: "grows past", `%{WORD:a`: "not closed",
		`(?<!a)b`: "look-behind", `a(?=b)`: "look-ahead", `%{IP:ip} (`: "missing closing )", ``: "empty",
	} {
		if _, err := grok.NewLibrary(own).Compile(pattern, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}
