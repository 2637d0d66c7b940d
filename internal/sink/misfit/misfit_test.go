package misfit

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/tidwall/gjson"
)

func mapping() *Mapping {
	return ParseMapping(gjson.Parse(`{"properties":{
		"n":{"type":"long"},"at":{"type":"date"},"s":{"type":"text"},"who":{"properties":{"name":{"type":"keyword"}}},
		"soft":{"type":"long","ignore_malformed":true},"raw":{"enabled":false},"geo":{"type":"geo_point"},
		"strict":{"dynamic":"strict","properties":{"a":{"type":"long"}}},"loose":{"dynamic":"false"}}}`))
}

func keys(count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":%d`, i, i)
	}
	return strings.Join(members, ",")
}

func TestOnlyWhatDoesNotFitIsCut(t *testing.T) {
	const fits = `{"n":["7",7.5,"",null,9223372036854775807],"at":["2031-02-03T04:05:06+01:00",1700000000000],"s":[1,true],"soft":"x",` +
		`"raw":{"":[1,{}]},"geo":{"lat":1},"loose":{"a":[1,{}]},"who.name":"x","who":{"age":1},"new":{"_id":1}}`
	for body, want := range map[string]string{
		fits:        fits,
		`{"n":"x"}`: `{}`,
		`{ "n" : true , "s" : "a" , "at" : "soon" }`:        `{  "s" : "a" }`,
		`{"s":1,"n":9223372036854775808}`:                   `{"s":1}`,
		`{"who":1,"s":{"a":1},"s.x":1,"n":1}`:               `{"n":1}`,
		`{"x":[{"v":"a"},{"v":1,"w":1},{"v":"b"}]}`:         `{"x":[{"v":"a"},{"w":1},{"v":"b"}]}`,
		`{"x":1,"x.y":2,"x":3}`:                             `{"x":1}`,
		`{"strict":{"a":1,"b":null}}`:                       `{"strict":{"a":1}}`,
		`{"":1,"a..b":1,"_id":1,"kebridge.x":1,"ok":1}`:     `{"ok":1}`,
		`{"a":{"name":"x","by":{` + keys(250) + `}},"s":1}`: `{"a":{"name":"x"},"s":1}`,
		`{` + keys(250) + `}`:                               `{` + keys(99) + `}`,
	} {
		if kept, _ := Cut(body, Find(body, mapping(), Hints{Wide: true}).Misfits); kept != want {
			t.Errorf("%.100s\n kept %.100s\n want %.100s", body, kept, want)
		}
	}
}

func TestVeryManyKeysTakeLittleMemory(t *testing.T) {
	many := keys(5 * maxNewPaths)
	for body, want := range map[string]string{
		`{` + many + `,"s":1}`:           `{` + keys(99) + `,"s":1}`,
		`{"by":{` + many + `},"name":1}`: `{"name":1}`,
		`{"loose":{` + many + `}}`:       `{"loose":{` + many + `}}`,
	} {
		found := Find(body, mapping(), Hints{Wide: true}).Misfits
		if kept, _ := Cut(body, found); kept != want || len(found) > maxNewPaths {
			t.Errorf("%.50s\n kept %.50s, with %d misfits", body, kept, len(found))
		}
	}
}

func TestALongKeyIsNotRepeatedForEachMisfitBelowIt(t *testing.T) {
	body := `{"` + strings.Repeat("é", 50_000) + `":{` + strings.Repeat(`"":1,`, 2000) + `"ok":1}}`
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	found := Find(body, mapping(), Hints{Refused: []string{"who.name"}, Wide: true}).Misfits
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; len(found) != 2000 || used > 100*uint64(len(body)) {
		t.Fatalf("%d misfits in %d bytes took %d bytes", len(found), len(body), used)
	}
	if path := found[0].Path; !strings.HasPrefix(path, "éé") || !utf8.ValidString(path) {
		t.Errorf("the path is %q", path)
	}
}

func TestRefusedPathsAreFoundInEverySpelling(t *testing.T) {
	const body = `{"a":{"b":{"c":1,"d":2},"b.c":3},"a.b":{"c":4},"a.b.c":5,"c":6}`
	found := Find(body, mapping(), Hints{Refused: []string{"a.b.c"}}).Misfits
	if kept, _ := Cut(body, found); kept != `{"a":{"b":{"d":2}},"a.b":{},"c":6}` || found[0].Path != "a.b.c" {
		t.Errorf("kept %s, without %+v", kept, found)
	}
}

func TestTextDecodesEscapes(t *testing.T) {
	if got := jsonscan.Words(`"k\u00e9y":[1.50,{"a":"x\ny"},true]`); got != "kéy 1.50 a x\ny true" {
		t.Errorf("got %q", got)
	}
}

func TestDifferences(t *testing.T) {
	wanted := ParseMapping(gjson.Parse(`{"dynamic":"strict","properties":{"n":{"type":"long"},"who.name":{"type":"text"},"x":{"type":"ip"}}}`))
	const want = "[the root has dynamic true, not strict who.name is keyword, not text x is not mapped]"
	if got := fmt.Sprint(mapping().Differences(wanted)); got != want {
		t.Errorf("got %s", got)
	}
}

// FuzzRescue checks that what is kept is valid, fits, and with what was moved makes up all of the document.
func FuzzRescue(f *testing.F) {
	for _, seed := range []string{
		`{"n":"x","s":[{"a":1}],"who":{"name":{},"name":2}, "x" : [1,"a"] ,"y.z":1,"y":2}`,
		`{"strict":{"b":1,"c":2},"\u0000":"\"","at":[[["no"]]]}`,
	} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, full bool) {
		body, _, err := jsonscan.Object(text)
		if err != nil {
			return
		}
		kept, moved := Cut(body, Find(body, mapping(), Hints{Full: full, Wide: true}).Misfits)
		if !json.Valid([]byte(kept)) {
			t.Fatalf("%s became %s", body, kept)
		}
		if again := Find(kept, mapping(), Hints{Full: full}).Misfits; len(again) > 0 {
			t.Fatalf("%s became %s, which still has %+v", body, kept, again)
		}
		if all, parts := len(strings.Fields(jsonscan.Words(body))), len(strings.Fields(jsonscan.Words(kept)+" "+strings.Join(moved, " "))); all != parts {
			t.Fatalf("%s has %d words, but %s and %q have %d", body, all, kept, moved, parts)
		}
	})
}

func TestValuesOfMisfits(t *testing.T) {
	const body = `{"ok":1,"a":{"level":"\u00e9","n":[1.50,1.50,{"k":true},null]},"b":"too long to be listed","c" : 7,"d":8}`
	misfits := Find(body, new(Mapping), Hints{Refused: []string{"a.level", "a.n", "b", "c", "d"}}).Misfits
	if got, want := Values(body, misfits, 4, 20), []string{"a.level=é", "a.n=1.50", "a.n.k=true", "c=7"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
