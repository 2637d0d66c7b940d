package conf

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a config file. The second bounds the parser's recursion.
const (
	maxFileBytes = 8 << 20
	maxBrackets  = 100_000
)

// File is a parsed config.
type File struct {
	// JSON is standard JSON, with every ${...} filled in. It is nil after a syntax error.
	JSON     []byte
	Included []Include
}

// Include is a ${file:path}, and the setting that has it.
type Include struct{ Setting, File string }

// Parse reads JSON that may have a byte order mark, comments and trailing commas, and fills ${VAR},
// ${VAR:-default} and ${file:path} in its string values. The error is a Problems.
func Parse(data []byte) (File, error) {
	if len(data) > maxFileBytes || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxBrackets {
		return File{}, Problems{{Message: fmt.Sprintf("a config may have at most %d MiB and %d objects and arrays; check that this is the right file", maxFileBytes>>20, maxBrackets)}}
	}
	data, err := decodeText(data)
	if err != nil {
		return File{}, Problems{{Message: err.Error() + "; save the file as UTF-8"}}
	}
	if data = bytes.TrimRight(data, " \t\r\n"); len(bytes.TrimSpace(data)) == 0 {
		return File{}, Problems{{Message: "the file is empty; start from config.json.example"}}
	}
	root, err := hujson.Parse(append(data, '\n')) // a comment on the last line needs its line break
	if err != nil {
		return File{}, Problems{{Message: syntaxMessage(err, data)}}
	}
	var f filler
	f.fill("", &root)
	root.Minimize()
	return File{JSON: root.Pack(), Included: f.included}, f.problems.Err()
}

func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// syntaxMessage keeps the parser's line and column, but not the literal that it quotes, which may be a secret.
func syntaxMessage(err error, data []byte) string {
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	// The parser sees the end of the text on the line after the last.
	lines, lastLine := bytes.Count(data, []byte("\n"))+1, data[bytes.LastIndexByte(data, '\n')+1:]
	if cause, atEnd := strings.CutPrefix(message, fmt.Sprintf("line %d, column 1:", lines+1)); atEnd {
		message = fmt.Sprintf("line %d, column %d:%s", lines, len(lastLine)+1, cause)
	}
	if where, _, found := strings.Cut(message, "invalid literal"); found {
		return where + `invalid value; put text in double quotes, on one line, and write a backslash as \\`
	}
	return message + "; check the commas, quotes and brackets there"
}

var reference = regexp.MustCompile(`\$?\$\{(?:file:([^}]+)|([A-Za-z_]\w*)(:-[^}]*)?)\}`)

type filler struct {
	included []Include
	problems Problems
}

func (f *filler) fill(path string, value *hujson.Value) {
	switch v := value.Value.(type) {
	case *hujson.Object:
		seen := make(map[string]bool, len(v.Members))
		for i := range v.Members {
			name, _ := v.Members[i].Name.Value.(hujson.Literal)
			key := name.String()
			if seen[key] {
				f.problems.Add(join(path, key), "is set twice; keep one")
			}
			seen[key] = true
			f.fill(join(path, key), &v.Members[i].Value)
		}
	case *hujson.Array:
		for i := range v.Elements {
			f.fill(fmt.Sprintf("%s[%d]", path, i), &v.Elements[i])
		}
	case hujson.Literal:
		if v.Kind() == '"' && reference.MatchString(v.String()) {
			value.Value = hujson.String(reference.ReplaceAllStringFunc(v.String(), func(ref string) string { return f.resolve(path, ref) }))
		}
	}
}

func (f *filler) resolve(path, ref string) string {
	if strings.HasPrefix(ref, "$$") {
		return ref[1:]
	}
	parts := reference.FindStringSubmatch(ref)
	file, variable, fallback := parts[1], parts[2], parts[3]
	if file != "" {
		f.included = append(f.included, Include{path, file})
		content, err := os.ReadFile(file)
		if err == nil {
			content, err = decodeText(content)
		}
		if err != nil {
			f.problems.Add(path, "%v; check the path and its permissions", err)
		}
		return strings.TrimRight(string(content), "\r\n")
	}
	value, set := os.LookupEnv(variable)
	if value == "" && fallback != "" {
		return strings.TrimPrefix(fallback, ":-")
	}
	if !set {
		f.problems.Add(path, "the environment variable %s is not set; set it, or write ${%s:-default}", variable, variable)
	}
	return value
}
