package grok_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/grok"
)

func TestEveryStandardPatternCompiles(t *testing.T) {
	library := grok.NewLibrary()
	for name := range library {
		pattern, err := library.Compile("%{"+name+"}", true)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, capture := range pattern.Captures() {
			if strings.ContainsAny(capture.Field, "[]") || strings.Contains(capture.Field, "___") {
				t.Errorf("%s captures %s", name, capture.Field)
			}
		}
	}
}

// find returns the captures that are not empty.
func find(t *testing.T, library grok.Library, text, line string) string {
	t.Helper()
	pattern, err := library.Compile(text, true)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	spans, err := new(grok.Matcher).Find(pattern, line)
	if err != nil {
		return err.Error()
	} else if spans == nil {
		return "no match"
	}
	var found []string
	for i, capture := range pattern.Captures() {
		if start, end := spans[2*i+2], spans[2*i+3]; start < end {
			found = append(found, capture.Field+"="+line[start:end])
		}
	}
	return strings.Join(found, " ")
}

func checkFinds(t *testing.T, cases [][3]string) {
	t.Helper()
	library := grok.NewLibrary()
	for _, c := range cases {
		if got := find(t, library, c[0], c[1]); got != c[2] {
			t.Errorf("%s on %.200q:\n got %.500q\nwant %q", c[0], c[1], got, c[2])
		}
	}
}

func TestStandardPatterns(t *testing.T) {
	checkFinds(t, [][3]string{
		{`%{WORD:a} %{GREEDYDATA:b}`, "one two\nthree", "a=one b=two\nthree"},
		{`%{WORD:a} %{GREEDYDATA:b}!`, "one two! three", "a=one b=two"},
		{`%{WORD:a} %{DATA:b}`, "one two", "a=one"},
		{`%{INT:n}$|x%{GREEDYDATA:rest}`, "12", "n=12"},
		{`%{LOGLEVEL:level} a`, "WARN A", "no match"},
		{`(?<user.name>\w+)(-\d)? %{NOTSPACE:@timestamp}`, "ann-1 t", "user.name=ann @timestamp=t"},
		{`GET %{URIPATHPARAM:path}`, "GET /?q=1", "path=/?q=1"},
		{`^%{IPORHOST:h} `, "10.0.0.1 12:00:00", "h=10.0.0.1"},
		{`^%{IPORHOST:h} `, "db-1.example.com x", "h=db-1.example.com"},
		{`^%{IPORHOST:h} `, "::1 x", "h=::1"},
		{`^%{IPORHOST:h} `, "2001:DB8:0:0:0:0:0:f x", "h=2001:DB8:0:0:0:0:0:f"},
		{`^%{IPORHOST:h} `, "0:0:0:0:0:ffff:10.0.0.1 x", "h=0:0:0:0:0:ffff:10.0.0.1"},
		{`%{IP:ip}`, "10.1.2.256", "no match"},
		{`%{GREEDYDATA}%{IP:ip}`, "from 192.0.2.7", "ip=192.0.2.7"},
		{`%{GREEDYDATA}%{NUMBER:n}ms`, "took -12.25ms", "n=-12.25"},
		{`%{NUMBER:a}-%{NUMBER:b}`, "1.5-3", "a=1.5 b=3"},
		{`%{TIME:t}`, "12:00:011", "t=12:00"},
		{`%{EMAILADDRESS:e}`, "to:2fa.o'neil@example.com", "e=2fa.o'neil@example.com"},
		{`^%{PATH:p}$`, `\\files\team share\`, `p=\\files\team share\`},
		{`%{URN:a} %{URI:b}`, "urn:shop:a%2Fb file:///tmp/x", "a=urn:shop:a%2Fb b=file:///tmp/x"},
		{`%{SYSLOGLINE}`, "Oct  4 12:00:01 web1 sshd[4242]: Failed password",
			"timestamp=Oct  4 12:00:01 host.name=web1 process.name=sshd process.pid=4242 message=Failed password"},
		{`%{RCONTROLLER}`, "Shop#show", "rails.controller.class=Shop rails.controller.action=show"},
	})
}

// TestCorrectedFormats looks for the field that each correction brings.
func TestCorrectedFormats(t *testing.T) {
	library := grok.NewLibrary()
	for _, c := range [][3]string{
		{"SYSLOGPAMSESSION", "Oct  4 12:00:01 h su: pam_unix(su:session): session closed for user ann", "message=pam_unix(su:session): session closed for user ann system"},
		{"IPTABLES", "IN=eth0 OUT= MAC=02:00:00:00:00:01:02:00:00:00:00:02:08:00 SRC=192.0.2.7 DST=192.0.2.8 LEN=60 TOS=0x00 PREC=0x00 TTL=9 ID=1 PROTO=UDP SPT=7 DPT=53 LEN=40", "destination.port=53"},
		{"EXIM_REMOTE_HOST", "H=mail.example.com (helo) [192.0.2.7]", "source.host.name=mail.example.com exim.log.remote_address=helo"},
		{"CISCOFW602303_602304", "IPSEC: An inbound remote access SA (SPI= 0x1F) between 192.0.2.7 and 192.0.2.8 (user= ann) has been deleted", "source.user.name=ann"},
		{"CISCOFW733100", "[ Scanning] drop rate-1 exceeded. Current burst rate is 9 per second, max configured rate is 8; " +
			"Current average rate is 7 per second, max configured rate is 6; Cumulative total count is 5", "cisco.asa.burst.object=Scanning "},
	} {
		if got := find(t, library, "%{"+c[0]+"}", c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%s: got %q, want %q in it", c[0], got, c[2])
		}
	}
}

func TestRubySyntax(t *testing.T) {
	checkFinds(t, [][3]string{
		{`^Caused by: %{JAVACLASS:root}$`, "a.B\nCaused by: c.D\n\tat e", "root=c.D"},
		{`\ACaused`, "a\nCaused", "no match"},
		{`(?<a>b)\Z`, "b\n", "a=b"},
		{`(?<a>\w+)(?=!)`, "a b!", "a=b"},
		{`(?=(?<a>\w+))(?<b>.)`, "xy", "a=xy b=x"},
		{`(?:(?=(?<a>x))y|(?<b>x))`, "x", "b=x"},
		{`(?!(?<a>x)y)(?<b>\w)`, "xy", "b=y"},
		{`(?<=é|ab)(?<a>\d)`, "b1 é2", "a=2"},
		{`(?<!a{1,2}b)(?<a>\d)`, "aab1 b2", "a=2"},
		{`(?>a+)a`, "aaa", "no match"},
		{`a++a|(?<x>a{,2})`, "aaa", "x=aa"},
		{`(?'a'[[[:alnum:]]_]+) (?<b>\h+)\u0021\e`, "ü_1 fF!\x1b", "a=ü_1 b=fF"},
		{`(?x) (?<a> \d + ) (?# note) \  b # the end`, "12 b", "a=12"},
		{`(?-m)(?<a>.*)`, "a\nb", "a=a"},
		{`(?<a>(?i:k)k)`, "KK Kk", "a=Kk"},
		{`(?<a>\Q.*\E{x}[]^-])`, ".*{x}]", "a=.*{x}]"},
		{`(?<a>(?:a{1,64}\.){0,63})`, "aa.a.", "a=aa.a."},
		{`\%{2}`, "%%", ""},
	})
}

func TestHardTexts(t *testing.T) {
	checkFinds(t, [][3]string{
		{`(a+)+b`, strings.Repeat("a", 50_000), "no match"},
		{`%{DATA} %{DATA} %{GREEDYDATA} %{NOTSPACE}x`, strings.Repeat("a ", 25_000), "no match"},
		{`%{COMBINEDAPACHELOG}`, strings.Repeat("1.a-", 12_000), "no match"},
		{`(?:a*)*b|\S+ (?<end>z)`, strings.Repeat("a", 50_000) + " y z", "end=z"},
		{`(?=(a+)+b)`, strings.Repeat("a", 100), grok.ErrTooHard.Error()},
	})
}

func TestMistakes(t *testing.T) {
	library := grok.NewLibrary()
	maps.Copy(library, grok.Library{"LOOP": "a%{LOOP}", "D0": "0123456789", "OPEN": "(a"})
	for i := range 40 {
		library[fmt.Sprint("D", i+1)] = fmt.Sprintf("%%{D%d}%%{D%[1]d}", i)
	}
	for pattern, want := range map[string]string{
		`%{LOGLEVL:l}`: `did you mean "LOGLEVEL"`, `%{LOOP}`: "by way of itself", `%{D40}`: "grows past", `%{WORD:a`: "not closed",
		`((ab){999}){999}`: "grows past", `(?<!a*)b`: "bounded length", `(a)\1`: "back-reference", `%{IP:ip} (`: "missing closing )",
		`%{OPEN}`: "in the definition of OPEN", `a)`: "unexpected )", `[a`: "missing closing ]", `*`: "nothing to repeat", `a{2,1}`: "repeat count",
		`\y`: "invalid escape", `(?~a)`: "unknown kind", `[a-z&&[^b]]`: "not available", `a\`: "backslash", ``: "empty",
	} {
		if _, err := library.Compile(pattern, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) error { return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600) }
	if _, err := (grok.Library{}).Load(dir); err == nil {
		t.Error("an empty folder was accepted")
	}
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "old"), 0o700), write(".a.swp", "x"), write("a", "WORD x\n"),
		write("b", "\uFEFF# tickets\r\n#\r\n\r\n  WORD\t[A-Z]+ \r\nTICKET %{WORD:[ticket][queue]}%{INT:n}\r\n")); err != nil {
		t.Fatal(err)
	}
	library := grok.NewLibrary()
	if files, err := library.Load(dir); err != nil || len(files) != 2 {
		t.Fatalf("read %v: %v", files, err)
	}
	if got := find(t, library, "%{TICKET}", "x 1 OPS 7"); got != "[ticket][queue]=OPS  n=7" {
		t.Errorf("got %q", got)
	}
	if _, err := library.Load(filepath.Join(dir, ".a.swp")); err == nil || !strings.Contains(err.Error(), ".a.swp, line 1: x has no definition") {
		t.Errorf("an empty definition gives %v", err)
	}
}

// randomRegexp means the same here and in package regexp. It repeats nothing that can be empty, where the two differ.
func randomRegexp(r *rand.Rand, depth int) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	if depth == 0 {
		return pick("a", "b", "é", " ", ".", "[ab]", "[^a]", `\w`, "[é-ü]", "(?i:A)") + pick("", "", "+", "+?", "{2}", "{1,2}")
	}
	inner := func() string { return randomRegexp(r, r.IntN(depth)) }
	switch r.IntN(4) {
	case 0:
		return "(" + inner() + "|" + inner() + ")"
	case 1:
		return inner() + "(?:" + inner() + ")" + pick("*", "*?", "?", "??", "{0,2}", "{2,}", "+")
	case 2:
		return pick(`\b`, `\B`, `\A`, "", "a*", ".*", ".*?") + "(" + inner() + ")" + pick(`\b`, `$`, `\z`, "", "b?")
	default:
		return inner() + inner()
	}
}

// agree compares all matches with those of package regexp. A prefix that costs many steps and matches
// nothing has the second round use the memo.
func agree(t *testing.T, expression, text string) {
	t.Helper()
	want := regexp.MustCompile("(?m)"+expression).FindAllStringSubmatchIndex(text, -1)
	for _, prefix := range []string{"", `\A(?:|){12}\z\A\b|`} {
		pattern, err := grok.CompileRegexp(prefix + expression)
		if err != nil {
			t.Fatalf("%s: %v", expression, err)
		}
		var (
			m   grok.Matcher
			got [][]int
		)
		spans, err := m.Find(pattern, text)
		for ; spans != nil; spans, err = m.Next() {
			got = append(got, slices.Clone(spans))
		}
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%s on %q: got %v (%v), want %v", prefix+expression, text, got, err, want)
		}
	}
}

func TestMatchesAgreeWithPackageRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		text := make([]rune, r.IntN(30))
		for i := range text {
			text[i] = []rune("aaabbé ü\n")[r.IntN(9)]
		}
		agree(t, randomRegexp(r, 4), string(text))
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(uint64(1), "ab é")
	f.Fuzz(func(t *testing.T, seed uint64, text string) {
		if utf8.ValidString(text) && len(text) < 100 {
			agree(t, randomRegexp(rand.New(rand.NewPCG(seed, 0)), 5), text)
		}
	})
}

func FuzzCompile(f *testing.F) {
	f.Add(`(?i)(?<a>[^\h[:alpha:]]+?)(?<!b|é)%{INT:n}(?>x*){2,}|\Z`, "é 12")
	library := grok.NewLibrary()
	f.Fuzz(func(t *testing.T, expression, text string) {
		pattern, err := library.Compile(expression, true)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		spans, _ := new(grok.Matcher).Find(pattern, text)
		for span := range slices.Chunk(spans, 2) {
			if span[0] >= 0 && !utf8.ValidString(text[span[0]:span[1]]) {
				t.Errorf("%s on %q cuts a character: %v", expression, text, spans)
			}
		}
	})
}
