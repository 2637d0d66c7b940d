package conf

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Decode fills the value that into points to from standard JSON, and returns all mistakes as a Problems.
//
// A struct's fields are named by their json tags, in any letter case, and embedded structs are
// flattened. Fields that the JSON leaves out or sets to null keep their values, so defaults are set
// beforehand. A string field with a tag such as enum:"a,b" takes those words only. A map field
// tagged json:",rest" takes the keys that no other field has; without one, such a key is a mistake.
// Numbers and booleans may be quoted, as they are when they come from ${VAR}. A single value is
// accepted for a list. A json.Unmarshaler reads itself, and may return Problems.
func Decode(data []byte, into any) error {
	var d decoder
	d.value("", gjson.ParseBytes(data), reflect.ValueOf(into).Elem())
	return d.problems.Err()
}

type decoder struct{ problems Problems }

func (d *decoder) value(path string, from gjson.Result, into reflect.Value) {
	if from.Type == gjson.Null {
		return
	}
	if custom, ok := reflect.TypeAssert[json.Unmarshaler](into.Addr()); ok {
		d.problems.Merge(path, custom.UnmarshalJSON([]byte(from.Raw)))
		return
	}
	switch kind := into.Kind(); {
	case kind == reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		d.value(path, from, into.Elem())
	case kind == reflect.Slice:
		elements := from.Array()
		into.Set(reflect.MakeSlice(into.Type(), len(elements), len(elements)))
		for i, element := range elements {
			d.value(fmt.Sprintf("%s[%d]", path, i), element, into.Index(i))
		}
	case kind != reflect.Struct && kind != reflect.Map:
		d.scalar(path, from, into)
	case !from.IsObject():
		d.problems.Add(path, "must be an object in braces, not %s", Describe(from))
	case kind == reflect.Struct:
		d.object(path, from, into)
	default:
		for key, member := range from.ForEach {
			d.entry(path, key.Str, member, into)
		}
	}
}

func (d *decoder) entry(parent, key string, from gjson.Result, into reflect.Value) {
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	element := reflect.New(into.Type().Elem()).Elem()
	d.value(join(parent, key), from, element)
	into.SetMapIndex(reflect.ValueOf(key), element)
}

func (d *decoder) scalar(path string, from gjson.Result, into reflect.Value) {
	text := from.Raw
	if from.Type == gjson.String {
		text = from.Str
	}
	switch {
	case into.Kind() == reflect.String:
		if from.Type == gjson.JSON {
			d.problems.Add(path, "must be text in quotes, not %s", Describe(from))
			return
		}
		into.SetString(text)
	case into.Kind() == reflect.Bool:
		truth, err := strconv.ParseBool(strings.TrimSpace(text))
		if err != nil {
			d.problems.Add(path, "must be true or false, not %s", Describe(from))
			return
		}
		into.SetBool(truth)
	default:
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || number != float64(int64(number)) || into.OverflowInt(int64(number)) {
			d.problems.Add(path, "must be a whole number, not %s", Describe(from))
			return
		}
		into.SetInt(int64(number))
	}
}

// Keys returns the keys that a struct type names.
func Keys(section reflect.Type) []string {
	names, _, _ := fieldsOf(section)
	return names
}

// fieldsOf returns the named fields of a struct type, and the index of its rest field, if any.
func fieldsOf(section reflect.Type) (names []string, fields []reflect.StructField, rest []int) {
	for _, field := range reflect.VisibleFields(section) {
		switch name, option, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case option == "rest":
			rest = field.Index
		case name != "" && name != "-":
			names, fields = append(names, name), append(fields, field)
		}
	}
	return names, fields, rest
}

func (d *decoder) object(path string, from gjson.Result, into reflect.Value) {
	names, fields, restIndex := fieldsOf(into.Type())
	spellings := make(map[int]string)
	for key, member := range from.ForEach {
		i := indexFold(names, key.Str)
		switch earlier, repeated := spellings[i]; {
		case i < 0 && restIndex != nil && (!member.IsArray() || indexFold(names, key.Str+"s") < 0): // a list under a singular is a slip
			d.entry(path, key.Str, member, into.FieldByIndex(restIndex))
		case i < 0:
			d.problems.Add(join(path, key.Str), "unknown setting; %s", suggestKey(key.Str, names, fields))
		case repeated && earlier != key.Str:
			d.problems.Add(join(path, names[i]), "is set twice, as %q and as %q; keep one", earlier, key.Str)
		default:
			spellings[i] = key.Str
			d.field(join(path, names[i]), member, fields[i], into.FieldByIndex(fields[i].Index))
		}
	}
}

// suggestKey also knows a key that belongs one level further down.
func suggestKey(key string, names []string, fields []reflect.StructField) string {
	endsAName := slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(strings.ToLower(name), strings.ToLower(key)) })
	var parents []string
	for i, field := range fields {
		if !endsAName && field.Type.Kind() == reflect.Struct && indexFold(Keys(field.Type), key) >= 0 {
			parents = append(parents, strconv.Quote(names[i]))
		}
	}
	if slices.Sort(parents); parents != nil {
		return fmt.Sprintf("did you mean it inside %s?", strings.Join(parents, " or "))
	}
	return Suggest(key, names)
}

func (d *decoder) field(path string, from gjson.Result, field reflect.StructField, into reflect.Value) {
	enum, limited := field.Tag.Lookup("enum")
	if !limited || from.Type == gjson.Null {
		d.value(path, from, into)
		return
	}
	words := strings.Split(enum, ",")
	if i := indexFold(words, strings.TrimSpace(from.String())); i >= 0 {
		into.SetString(words[i])
		return
	}
	d.problems.Add(path, "unknown value %q; %s", from.String(), Suggest(from.String(), words))
}

func indexFold(words []string, word string) int {
	return slices.IndexFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}

// Describe names a value's type for an error. It does not quote text, which may be a secret.
func Describe(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "an object"
	case value.IsArray():
		return "a list"
	case value.Type == gjson.String:
		return "this text"
	default:
		return value.Raw
	}
}
