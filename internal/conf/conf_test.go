package conf

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

type sample struct {
	Name    string   `json:"name"`
	Count   int      `json:"count"`
	On      bool     `json:"on"`
	Mode    string   `json:"mode" enum:"fast,deadLetter"`
	Topics  []string `json:"topics"`
	Timeout Duration `json:"timeout"`
	Inner   *struct {
		Body Object `json:"body"`
	} `json:"inner"`
}

func load(text string) (sample, error) {
	var s sample
	file, err := Parse([]byte(text))
	if err != nil {
		return s, err
	}
	return s, Decode(file.JSON, &s)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `{"name":"a","count":1000000,"on":true,"mode":"deadLetter","topics":["t"],"timeout":1500}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want := sample{Name: "a", Count: 1e6, On: true, Mode: "deadLetter", Topics: []string{"t"}, Timeout: Duration(1500 * time.Millisecond)}
	for _, text := range []string{
		clean, "\ufeff" + clean, utf16, "\r\n// one\r\n" + strings.ReplaceAll(clean, ",", ",\r\n/* two */") + "// end",
		strings.TrimSuffix(clean, "}") + ",}",
		`{"NAME":"a","Count":"1e6","on":"True","mode":"deadletter","topics":"t","timeout":"1.5 s","inner":null}`,
	} {
		if got, err := load(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestAllMistakesAtOnce(t *testing.T) {
	_, err := load(`{"nmae":1,"count":1.5,"mode":"fats","topics":["a",{}],"timeout":-1,"inner":{"body":[]},"on":true,"ON":false}`)
	const want = `nmae: unknown setting; did you mean "name"?
count: must be a whole number, not 1.5
mode: unknown value "fats"; did you mean "fast"?
topics[1]: must be text in quotes, not an object
timeout: must be a time that is not negative: milliseconds, or text such as "30s", "5m" or "2h"
inner.body: must be an object in braces, not a list
on: is set twice, as "on" and as "ON"; keep one`
	if fmt.Sprint(err) != want {
		t.Errorf("got:\n%v", err)
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"name\": \"a\"\n  \"on\": true\n}": "line 3, column 3",
		`{"name": "a"`:                     "line 1, column 13",
		"{\r\n  \"name\": \"a\"\r\n\r\n":   "line 2, column 14",
		"{\n  \"topics\": [ // none\n":     "line 2, column 22",
		"\r\n":                             "the file is empty",
		`{"name": hunter2}`:                "line 1, column 10: invalid value",
		`{"name":"a","name":"b"}`:          "name: is set twice",
		`{"topics":["${KEBRIDGE_UNSET}"]}`: "topics[0]: the environment variable KEBRIDGE_UNSET is not set",
		strings.Repeat("[", 1<<20):         "at most",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestReferencesHoldAnyCharacter(t *testing.T) {
	const secret = `a"b\c ${NOT_AGAIN}`
	t.Setenv("KEBRIDGE_SECRET", secret)
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(secret+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := load(`{"topics":["${KEBRIDGE_SECRET}","${file:` + path + `}","x-${KEBRIDGE_UNSET:-y}","$${KEPT}"]}`)
	if want := []string{secret, secret, "x-y", "${KEPT}"}; err != nil || !reflect.DeepEqual(got.Topics, want) {
		t.Errorf("got %q, %v", got.Topics, err)
	}
}

func TestSecretDoesNotPrint(t *testing.T) {
	holder := struct{ Password Secret }{"hunter2"}
	if text := fmt.Sprintf("%v %+v %#v %q", holder, holder, holder, holder.Password); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}
