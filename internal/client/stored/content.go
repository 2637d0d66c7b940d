package stored

import (
	"cmp"
	"hash/fnv"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

// Digest stands for a document's content, whatever its white space, escapes and order of keys. It is never 0.
type Digest uint64

// DigestOf leaves out the bridge's own field, and the top-level fields named.
func DigestOf(object gjson.Result, ignored ...string) Digest {
	return Digest(hashMembers(object, append(ignored, jsonscan.ReservedField)) | 1)
}

// Equal reports whether two values are the same in that sense.
func Equal(a, b gjson.Result) bool { return hashValue(a) == hashValue(b) }

func hashMembers(object gjson.Result, ignored []string) uint64 {
	var sum uint64
	for key, value := range object.ForEach {
		if !slices.Contains(ignored, key.Str) {
			sum += mix(hashMember(key.Str, value), key.Str)
		}
	}
	return mix(sum, "{")
}

// hashMember takes a time for what it means, since the sink may have spelled it otherwise.
func hashMember(key string, value gjson.Result) uint64 {
	if key == timeformat.TimestampField {
		value = gjson.Parse(timeformat.MeantTimestamp(value.Raw))
	}
	return hashValue(value)
}

func hashValue(value gjson.Result) uint64 {
	switch {
	case value.IsObject():
		return hashMembers(value, nil)
	case value.IsArray():
		var sum uint64
		for _, element := range value.ForEach {
			sum = mix(sum+hashValue(element), ",")
		}
		return mix(sum, "[")
	case value.Type == gjson.String:
		return mix(1, value.Str)
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"):
		return mix(math.Float64bits(value.Num), ".") // an update rewrites 1.50 as 1.5
	default:
		return mix(2, value.Raw)
	}
}

// mix ends with the finalizer of SplitMix64, so that sums of its results do not cancel out.
func mix(seed uint64, text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text)) // it never fails
	x := hash.Sum64() + seed*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Field is the path to a value that a merge sets whole: anything but an object.
type Field []string

// Lacking lists the fields of body whose values source does not have. For no source, that is all of them.
func Lacking(body, source gjson.Result) []Field { return appendLacking(nil, nil, body, source) }

func appendLacking(fields []Field, at Field, body, source gjson.Result) []Field {
	held := source.Map()
	for key, value := range body.ForEach {
		other, found := held[key.Str]
		if !value.IsObject() && found && hashMember(key.Str, value) == hashMember(key.Str, other) {
			continue
		}
		// The key is copied, so that a field does not keep its message in memory.
		if field := append(slices.Clip(at), strings.Clone(key.Str)); value.IsObject() {
			fields = appendLacking(fields, field, value, other)
		} else {
			fields = append(fields, field)
		}
	}
	return fields
}

// hasFields reports whether an object has some value for every field of another.
func hasFields(object, other gjson.Result) bool {
	held := object.Map()
	for key, value := range other.ForEach {
		own, found := held[key.Str]
		if key.Str != jsonscan.ReservedField && (!found || own.IsObject() && value.IsObject() && !hasFields(own, value)) {
			return false
		}
	}
	return true
}

// Complete adds to body the values that an earlier body, or "", has at the paths. It returns those that it has not.
func Complete(body, earlier string, paths []string) (completed string, lacking []string) {
	to, from := jsonedit.Parse(body), jsonedit.Parse(cmp.Or(earlier, "{}"))
	for _, text := range paths {
		path := jsonedit.NewPath(strings.Split(text, ".")...)
		if to.Count(path) > 0 {
			continue
		}
		if value, err := from.Get(path); err != nil || value == "" || to.Set(path, value) != nil {
			lacking = append(lacking, text)
		}
	}
	return to.JSON(), lacking
}

// largeBytes is below the size of any value that a database leaves out of a change, masked or not.
const largeBytes = 64

// LackingLarge is Lacking for the top-level fields that a later change may leave out.
func LackingLarge(body, source gjson.Result) (fields []Field) {
	for key, value := range body.ForEach {
		if len(value.Raw) >= largeBytes && !Equal(value, source.Get(gjson.Escape(key.Str))) {
			fields = append(fields, Field{strings.Clone(key.Str)})
		}
	}
	return fields
}

// Overlaps reports whether the field is at, above or below a dotted path.
func (f Field) Overlaps(path string) bool {
	return jsonedit.NewPath(f...).Overlaps(jsonedit.NewPath(path))
}
