package protobufjson

import (
	"context"
	"io"
	"io/fs"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/confluent"
	confluenttypes "github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/confluent/types"
	"google.golang.org/genproto/googleapis/type/calendarperiod"
	"google.golang.org/genproto/googleapis/type/color"
	"google.golang.org/genproto/googleapis/type/date"
	"google.golang.org/genproto/googleapis/type/datetime"
	"google.golang.org/genproto/googleapis/type/dayofweek"
	"google.golang.org/genproto/googleapis/type/decimal"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/genproto/googleapis/type/fraction"
	"google.golang.org/genproto/googleapis/type/interval"
	"google.golang.org/genproto/googleapis/type/latlng"
	"google.golang.org/genproto/googleapis/type/money"
	"google.golang.org/genproto/googleapis/type/month"
	"google.golang.org/genproto/googleapis/type/phone_number"
	"google.golang.org/genproto/googleapis/type/postaladdress"
	"google.golang.org/genproto/googleapis/type/quaternion"
	"google.golang.org/genproto/googleapis/type/timeofday"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode/internal/logical"
)

// builtIn holds the files that registries let a schema import with no reference, besides google/protobuf.
var builtIn = map[string]protoreflect.FileDescriptor{
	"confluent/meta.proto":              confluent.File_confluent_meta_proto,
	"confluent/type/decimal.proto":      confluenttypes.File_confluent_types_decimal_proto,
	"google/type/calendar_period.proto": calendarperiod.File_google_type_calendar_period_proto,
	"google/type/color.proto":           color.File_google_type_color_proto,
	"google/type/date.proto":            date.File_google_type_date_proto,
	"google/type/datetime.proto":        datetime.File_google_type_datetime_proto,
	"google/type/dayofweek.proto":       dayofweek.File_google_type_dayofweek_proto,
	"google/type/decimal.proto":         decimal.File_google_type_decimal_proto,
	"google/type/expr.proto":            expr.File_google_type_expr_proto,
	"google/type/fraction.proto":        fraction.File_google_type_fraction_proto,
	"google/type/interval.proto":        interval.File_google_type_interval_proto,
	"google/type/latlng.proto":          latlng.File_google_type_latlng_proto,
	"google/type/money.proto":           money.File_google_type_money_proto,
	"google/type/month.proto":           month.File_google_type_month_proto,
	"google/type/phone_number.proto":    phone_number.File_google_type_phone_number_proto,
	"google/type/postal_address.proto":  postaladdress.File_google_type_postal_address_proto,
	"google/type/quaternion.proto":      quaternion.File_google_type_quaternion_proto,
	"google/type/timeofday.proto":       timeofday.File_google_type_timeofday_proto,
}

// variantSource is built in too, but the Go client has no code for it.
const (
	variantPath   = "confluent/type/variant.proto"
	variantSource = `syntax = "proto3"; package confluent.type; message Variant { bytes metadata = 1; bytes value = 2; }`
)

func findBuiltIn(path string) (protocompile.SearchResult, error) {
	if path == variantPath {
		return protocompile.SearchResult{Source: strings.NewReader(variantSource)}, nil
	}
	file, found := builtIn[path]
	if !found {
		return protocompile.SearchResult{}, fs.ErrNotExist
	}
	// The generated code of Confluent's decimal has another path than the one that schemas import.
	description := protodesc.ToFileDescriptorProto(file)
	description.Name = &path
	return protocompile.SearchResult{Proto: description}, nil
}

// Compile parses the named .proto file and its imports, which sources supplies unless they are built in.
func Compile(role logical.Role, name string, sources protocompile.Resolver) (*File, error) {
	sources = protocompile.WithStandardImports(protocompile.CompositeResolver{sources, protocompile.ResolverFunc(findBuiltIn)})
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		found, err := sources.FindFileByPath(path)
		if err != nil || found.Source == nil {
			return found, err
		}
		if file, ok := found.Source.(io.Closer); ok {
			defer file.Close()
		}
		parsed, err := parse(path, found.Source)
		return protocompile.SearchResult{ParseResult: parsed}, err
	})}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return nil, err
	}
	return newFile(role, files[0]), nil
}
