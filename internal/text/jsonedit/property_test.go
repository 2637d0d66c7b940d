package jsonedit_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

// These tests make an edit twice: on the text, and on what encoding/json decodes from it.

type tree = map[string]any

// generator writes JSON with the spacing, escapes and digits that an editor of text could trip over.
type generator struct {
	*rand.Rand
	keys []string
}

func (g generator) pick(list ...string) string { return list[g.IntN(len(list))] }

func (g generator) space() string { return g.pick("", "", "", " ", "\n\t") }

func (g generator) quote(key string) string {
	quoted, _ := json.Marshal(key)
	if g.IntN(4) == 0 {
		return strings.NewReplacer("a", `\u0061`, ".", `\u002e`).Replace(string(quoted))
	}
	return string(quoted)
}

func (g generator) object(depth int) string {
	var members []string
	for _, i := range g.Perm(len(g.keys))[:g.IntN(len(g.keys)+1)] {
		members = append(members, g.space()+g.quote(g.keys[i])+g.space()+":"+g.space()+g.value(depth-1)+g.space())
	}
	return "{" + strings.Join(members, ",") + g.space() + "}"
}

func (g generator) array(depth int) string {
	elements := make([]string, g.IntN(4))
	for i := range elements {
		elements[i] = g.space() + g.value(depth-1) + g.space()
	}
	return "[" + strings.Join(elements, ",") + g.space() + "]"
}

func (g generator) value(depth int) string {
	switch kind := g.IntN(6); {
	case depth > 0 && kind < 3:
		return g.object(depth)
	case depth > 0 && kind == 3:
		return g.array(depth)
	default:
		return g.pick("null", "true", "-0", "1.50", "1E+400", "9007199254740993", `""`, `"a.b"`, `"\\"`, `"\":{[,"`, `"\\\"}]"`, `"é\ud83d\ude00"`)
	}
}

func (g generator) path() []string {
	path := make([]string, 1+g.IntN(3))
	for i := range path {
		path[i] = g.pick(g.keys...)
	}
	return path
}

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || !json.Valid([]byte(text)) {
		t.Fatalf("not JSON: %s", text)
	}
	return value
}

// forObjects runs check on many objects with the given keys. It returns the edited text, and what that should decode to.
func forObjects(t *testing.T, keys []string, check func(g generator, text string, model tree) (got string, want any)) {
	t.Helper()
	for seed := range uint64(2000) {
		g := generator{rand.New(rand.NewPCG(seed, 0)), keys}
		text := g.object(3)
		if got, want := check(g, text, decode(t, text).(tree)); !reflect.DeepEqual(decode(t, got), want) {
			t.Fatalf("seed %d: %s\nbecame %s\nwant %v", seed, text, got, want)
		}
		if t.Failed() {
			t.Fatalf("seed %d: %s", seed, text)
		}
	}
}

var plainKeys = []string{"a", "ab", `q"\`, "é:"}

// holders calls visit with each object that has the field at a path.
func holders(value any, path []string, inArray bool, visit func(holder tree, inArray bool)) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			holders(element, path, true, visit)
		}
	case tree:
		if below, found := value[path[0]]; found && len(path) == 1 {
			visit(value, inArray)
		} else if found {
			holders(below, path[1:], inArray, visit)
		}
	}
}

// parentOf makes the objects on the way to a field, and returns nil if another value is in the way.
func parentOf(model tree, path []string) tree {
	for _, key := range path[:len(path)-1] {
		if model[key] == nil {
			model[key] = tree{}
		}
		if model, _ = model[key].(tree); model == nil {
			return nil
		}
	}
	return model
}

func last(path []string) string { return path[len(path)-1] }

func TestGetFindsTheOneValueAndChangesNoByte(t *testing.T) {
	forObjects(t, plainKeys, func(g generator, text string, model tree) (string, any) {
		path, object := g.path(), jsonedit.Parse(text)
		var (
			want     any
			count    int
			inArrays bool
		)
		holders(model, path, false, func(holder tree, inArray bool) { want, count, inArrays = holder[last(path)], count+1, inArray })
		got, err := object.Get(jsonedit.NewPath(path...))
		if (err != nil) != inArrays || err == nil && ((got == "") != (count == 0) || got != "" && !reflect.DeepEqual(decode(t, got), want)) {
			t.Errorf("%q is %s, %v; want %v", path, got, err, want)
		}
		if got := object.Count(jsonedit.NewPath(path...)); got != count || object.JSON() != text {
			t.Errorf("%q occurs %d times in %s, want %d", path, got, object.JSON(), count)
		}
		return object.JSON(), model
	})
}

func TestEditsInARowMatchTheModel(t *testing.T) {
	forObjects(t, plainKeys, func(g generator, text string, model tree) (string, any) {
		object := jsonedit.Parse(text)
		for range 4 {
			path, value := g.path(), g.value(1)
			switch field := jsonedit.NewPath(path...); g.IntN(3) {
			case 0:
				object.Remove(field)
				holders(model, path, false, func(holder tree, _ bool) { delete(holder, last(path)) })
			case 1:
				object.Update(field, func(old string) string { return "[" + old + "]" })
				holders(model, path, false, func(holder tree, _ bool) { holder[last(path)] = []any{holder[last(path)]} })
			default:
				err, parent := object.Set(field, value), parentOf(model, path)
				if (err != nil) != (parent == nil) {
					t.Errorf("setting %q: %v", path, err)
				} else if parent != nil {
					parent[last(path)] = decode(t, value)
				}
			}
		}
		return object.JSON(), model
	})
}

func TestSetLeavesOtherMembersInTheirPlaceAndSpelling(t *testing.T) {
	forObjects(t, plainKeys, func(_ generator, text string, model tree) (string, any) {
		var raw map[string]json.RawMessage
		if err := json.Unmarshal([]byte(text), &raw); err != nil {
			t.Fatal(err)
		}
		var want, got []string
		for key := range jsonedit.Parse(text).Members {
			want = append(want, key+"="+string(raw[key]))
		}
		object := jsonedit.Parse(text)
		err := object.Set(jsonedit.NewPath("new"), "1.0")
		for key, value := range jsonedit.Parse(object.JSON()).Members {
			got = append(got, key+"="+value)
		}
		if err != nil || !slices.Equal(got, append(want, "new=1.0")) {
			t.Errorf("the members %q became %q: %v", want, got, err)
		}
		model["new"] = json.Number("1.0")
		return object.JSON(), model
	})
}

func TestMoveToTheTopKeepsTheValue(t *testing.T) {
	forObjects(t, plainKeys, func(g generator, text string, model tree) (string, any) {
		from, to, overwrite := g.path(), g.pick("new", "a"), g.IntN(2) == 0
		var present, inArrays, taken bool
		holders(model, from, false, func(holder tree, inArray bool) {
			value := holder[last(from)]
			delete(holder, last(from))
			present, inArrays, taken = true, inArray, model[to] != nil && !overwrite
			model[to] = value
		})
		object, move := jsonedit.Parse(text), jsonedit.NewMove(jsonedit.NewPath(from...), jsonedit.NewPath(to), overwrite)
		found, err := object.Move(&move)
		if (err != nil) != (inArrays || taken) || errors.Is(err, jsonedit.ErrExists) != (taken && !inArrays) || err == nil && found != present {
			t.Errorf("moving %q to %s: %v, %v", from, to, found, err)
		}
		if err != nil {
			return "null", nil // the object is half edited
		}
		return object.JSON(), model
	})
}

// leaves lists the values that are neither objects nor arrays as the engine sees them: under dotted names, in no order.
func leaves(value any, name string) (list []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			list = append(list, leaves(element, name)...)
		}
	case tree:
		for key, below := range value {
			list = append(list, leaves(below, name+key+".")...)
		}
	default:
		list = []string{fmt.Sprintf("%s=%#v", name, value)}
	}
	slices.Sort(list)
	return list
}

var dottedKeys = []string{"a", "b", "a.b", "b.a.a", "a_b"}

func TestKeepAndRemoveSplitTheValuesUnderEverySpelling(t *testing.T) {
	forObjects(t, dottedKeys, func(g generator, text string, model tree) (string, any) {
		path := g.path()
		field, kept, rest := jsonedit.NewPath(path...), jsonedit.Parse(text), jsonedit.Parse(text)
		kept.Keep([]jsonedit.Path{field})
		rest.Remove(field)
		var wantKept, wantRest []string
		for _, leaf := range leaves(model, "") {
			if strings.HasPrefix(leaf, strings.Join(path, ".")+".") {
				wantKept = append(wantKept, leaf)
			} else {
				wantRest = append(wantRest, leaf)
			}
		}
		if !slices.Equal(leaves(decode(t, kept.JSON()), ""), wantKept) || !slices.Equal(leaves(decode(t, rest.JSON()), ""), wantRest) {
			t.Errorf("%q: kept %s, and left %s", path, kept.JSON(), rest.JSON())
		}
		return text, model
	})
}

func withoutDots(value any, collides *bool) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = withoutDots(value[i], collides)
		}
	case tree:
		renamed := tree{}
		for key, below := range value {
			renamed[strings.ReplaceAll(key, ".", "_")] = withoutDots(below, collides)
		}
		*collides = *collides || len(renamed) < len(value)
		return renamed
	}
	return value
}

func TestReplaceDotsRenamesKeysOnly(t *testing.T) {
	forObjects(t, dottedKeys, func(_ generator, text string, model tree) (string, any) {
		var collides bool
		want := withoutDots(model, &collides)
		got, err := jsonedit.ReplaceDots(text, "_")
		if (err != nil) != collides {
			t.Errorf("the error is %v", err)
		}
		if err != nil {
			return "null", nil
		}
		return got, want
	})
}

func TestArraysAreSplitAndJoined(t *testing.T) {
	forObjects(t, plainKeys, func(g generator, text string, model tree) (string, any) {
		array := g.array(3)
		elements := slices.Collect(jsonedit.Elements(jsonedit.Concat(array, text)))
		return "[" + strings.Join(elements, ",") + "]", append(decode(t, array).([]any), model)
	})
}
