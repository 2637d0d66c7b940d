package decode

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

var (
	// ErrUnavailable marks an error that is not the record's fault: wait, and decode it again.
	ErrUnavailable = errors.New("waiting for the Schema Registry")
	// ErrUnknownSchema is how a Schemas says that it certainly has no such schema.
	ErrUnknownSchema = errors.New("not in the Schema Registry")
)

// Schemas is a Schema Registry. It is called concurrently, and need not cache. Every error but
// ErrUnknownSchema is taken to be passing, and should say what to do.
type Schemas interface {
	// Schema returns the schema that a record names.
	Schema(ctx context.Context, id SchemaID) (Schema, error)
	// Version returns the schema that a Reference names.
	Version(ctx context.Context, subject string, version int) (Schema, error)
	// Subjects lists the subjects under which a schema is registered.
	Subjects(ctx context.Context, id int32) ([]string, error)
}

// SchemaID names a schema by its Number or, when that is zero, by its GUID.
type SchemaID struct {
	Number int32
	GUID   [16]byte
	// Subject, if not empty, is where a Number is most likely registered. It tells a registry which of its contexts to search.
	Subject string
}

// IsGUID reports whether the GUID names the schema.
func (id SchemaID) IsGUID() bool { return id.GUID != [16]byte{} }

// String returns the number, or the GUID with its hyphens.
func (id SchemaID) String() string {
	if g := id.GUID; id.IsGUID() {
		return fmt.Sprintf("%x-%x-%x-%x-%x", g[:4], g[4:6], g[6:8], g[8:10], g[10:])
	}
	return strconv.Itoa(int(id.Number))
}

// Schema is a schema as a registry serves it.
type Schema struct {
	// Type is AVRO, PROTOBUF or JSON. Empty means AVRO.
	Type       string      `json:"schemaType,omitempty"`
	Text       string      `json:"schema"`
	References []Reference `json:"references,omitempty"`
	// Unreadable, if not nil, says why the schema's values must not be read as they are, and what to do.
	Unreadable error `json:"-"`
}

// Reference is a schema that another one uses.
type Reference struct {
	// Name is the path that a .proto file imports, or the name of an Avro type.
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}
