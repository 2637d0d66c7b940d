package decode

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
)

// Format says how the bytes of a value or a key are read. The empty Format is Auto.
type Format string

// The formats. With a registry, a value that names a schema is read by that schema whatever its Format.
const (
	Auto       Format = "auto"
	JSON       Format = "json"
	Text       Format = "text"
	Avro       Format = "avro"
	Protobuf   Format = "protobuf"
	JSONSchema Format = "json-schema"
	// OTLP is OpenTelemetry's logs, as Protobuf or as JSON. It is no format for keys.
	OTLP Format = "otlp"
	// Raw leaves keys as they are, as Text does. JSON only takes them out of Kafka Connect's wrapper.
	// It is no format for values.
	Raw Format = "raw"
)

// Config is the part of sourceConfig that says how records are read.
type Config struct {
	ValueFormat      Format      `json:"valueFormat" enum:"auto,json,text,avro,protobuf,json-schema,otlp"`
	ValueCompression Compression `json:"valueCompression" enum:"none,gzip,zstd"`
	// Charset is that of a value in JSON or text.
	Charset Charset `json:"charset"`
	// ValueSchemaFile is a local .avsc or .proto file.
	ValueSchemaFile string `json:"valueSchemaFile"`
	// ValueMessage names the message in a .proto file that has several.
	ValueMessage string `json:"valueMessage"`

	KeyFormat     Format `json:"keyFormat" enum:"auto,raw,json,text,avro,protobuf,json-schema"`
	KeySchemaFile string `json:"keySchemaFile"`
	KeyMessage    string `json:"keyMessage"`

	// ProtoPaths are the folders that hold the imports of a .proto file, besides its own.
	ProtoPaths []string `json:"protoPaths"`
}

// Validate reads and compiles the local schemas, and returns every mistake as a conf.Problems.
func (c Config) Validate(hasRegistry bool) error {
	_, _, err := c.parts(hasRegistry)
	return err
}

// part is how one half of a record, its value or its key, is read.
type part struct {
	// name is "value" or "key", with which the names of its settings begin.
	name string
	// header holds the id of a schema in place of a prefix.
	header string
	role   logical.Role
	format Format
	// local is the schema from a file, if there is one.
	local localCodec
}

func (c Config) parts(hasRegistry bool) (value, key part, err error) {
	var problems conf.Problems
	value = part{name: "value", header: "__value_schema_id", role: logical.Value, format: c.ValueFormat}
	key = part{name: "key", header: "__key_schema_id", role: logical.Key, format: c.KeyFormat}
	problems.Merge("", value.load(c.ValueSchemaFile, c.ValueMessage, c.ProtoPaths, hasRegistry))
	problems.Merge("", key.load(c.KeySchemaFile, c.KeyMessage, c.ProtoPaths, hasRegistry))
	if hasProto := value.format == Protobuf && c.ValueSchemaFile != "" || key.format == Protobuf && c.KeySchemaFile != ""; len(c.ProtoPaths) > 0 && !hasProto {
		problems.Add("protoPaths", "is searched only for the imports of a local .proto file; set valueSchemaFile or keySchemaFile to one, or remove this setting")
	}
	if charset, err := c.Charset.Encoding(); err != nil {
		problems.Merge("charset", err)
	} else if charset != nil && !slices.Contains([]Format{Auto, JSON, Text}, value.format) {
		problems.Add("charset", "is for JSON and text, and the strings of %q are always UTF-8; remove this setting", value.format)
	}
	return value, key, problems.Err()
}

func (p *part) load(file, message string, protoPaths []string, hasRegistry bool) error {
	var problems conf.Problems
	if p.format == "" || p.format == Auto {
		p.format = formatOfFile(file)
	}
	var err error
	switch needsSchema := p.format == Avro || p.format == Protobuf; {
	case file != "" && !needsSchema:
		problems.Add(p.name+"SchemaFile", `is read only when %sFormat is "avro" or "protobuf"; set that, or remove the file`, p.name)
	case message != "" && (file == "" || p.format != Protobuf):
		problems.Add(p.name+"Message", "names a message in a .proto file; set %sSchemaFile to that file, or remove this setting", p.name)
	case file == "" && needsSchema && !hasRegistry:
		problems.Add(p.name+"Format", "%q needs a schema: set schemaRegistry, or %sSchemaFile for a local one", p.format, p.name)
	case file == "":
	case p.format == Avro:
		p.local, err = loadAvro(p.role, file)
		problems.Merge(p.name+"SchemaFile", err)
	default:
		p.local, err = p.loadProtobuf(file, message, protoPaths)
		problems.Merge("", err)
	}
	return problems.Err()
}

func formatOfFile(file string) Format {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".avsc":
		return Avro
	case ".proto":
		return Protobuf
	default:
		return Auto
	}
}
