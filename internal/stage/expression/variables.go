package expression

import (
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// access splits a.b['c'][0] into what it starts from and the keys that follow.
func (c *compiler) access(node ast.Node) (root ast.Node, keys []string) {
	switch n := node.(type) {
	case *ast.ChainNode:
		return c.access(n.Node)
	case *ast.MemberNode:
		root, keys = c.access(n.Node)
		key, _ := c.literal(n.Property)
		if _, err := strconv.ParseUint(key.text, 10, 31); key.kind != text && err != nil {
			c.fail(n, "brackets take a name in quotes or a position from 0, as in $['user agent'] or $.items[0]")
		}
		if written := c.written(n.Property); strings.ReplaceAll(written, "@", string(atSign)) == key.text {
			key.text = written
		}
		return root, append(keys, key.text)
	default:
		return node, nil
	}
}

func gjsonPath(keys []string) string {
	escaped := make([]string, len(keys))
	for i, key := range keys {
		escaped[i] = gjson.Escape(key)
	}
	return strings.Join(escaped, ".")
}

// read compiles a variable, or the element of any() or all(), with the keys that follow it.
func (c *compiler) read(node ast.Node) evaluator {
	root, keys := c.access(node)
	switch n := root.(type) {
	case *ast.PointerNode:
		if n.Name != "" {
			return c.fail(n, "write # for the element, and .name for its field")
		}
		return descend(func(f frame) (value, error) { return f.element, nil }, keys)
	case *ast.IdentifierNode:
		if c.inPredicate && strings.HasPrefix(n.Value, "$") {
			// Reading the message again for each element would take quadratic time.
			return c.fail(n, "inside any() and all(), only the element can be read, as # or .name")
		}
		return c.variable(n, keys)
	default:
		return descend(c.node(root), keys)
	}
}

func (c *compiler) variable(name *ast.IdentifierNode, keys []string) evaluator {
	var scalar evaluator
	switch name.Value {
	case "$", "$value":
		c.reads = append(c.reads, keys)
		return knownField(keys)
	case "$key":
		return keyField(keys)
	case "$headers":
		return c.header(name, keys)
	case "$error":
		return c.failureField(name, keys)
	case "$topic":
		scalar = func(f frame) (value, error) { return value{text, f.Message.Topic}, nil }
	case "$partition":
		scalar = func(f frame) (value, error) { return fromInt(int64(f.Message.Partition)), nil }
	case "$offset":
		scalar = passing(func(f frame) (value, error) { return fromInt(f.Message.Offset), nil })
	case "$timestamp":
		scalar = passing(timestamp)
	default:
		return c.unknownName(name)
	}
	if len(keys) > 0 {
		return c.fail(name, "%s has no fields", name.Value)
	}
	return scalar
}

func (c *compiler) unknownName(name *ast.IdentifierNode) evaluator {
	written := c.written(name)
	if bare, ok := strings.CutPrefix(written, "$"); ok {
		known := []string{"$key", "$headers", "$topic", "$partition", "$offset", "$timestamp", "$error"}
		return c.fail(name, "unknown variable %s (a field is $.%s); %s", written, bare, conf.Suggest(written, known))
	}
	if at := name.Location().From; at > 0 && c.source[at-1] == '-' {
		return c.fail(name, "unknown name %s; write a name with a dash in brackets, as in $['user-agent']", written)
	}
	return c.fail(name, "unknown name %[1]s; write $.%[1]s for a field, or '%[1]s' for text", written)
}

func timestamp(f frame) (value, error) {
	if f.Message.Timestamp.IsZero() {
		return value{}, nil
	}
	return fromInt(f.Message.Timestamp.UnixMilli()), nil
}

func descend(parent evaluator, keys []string) evaluator {
	if len(keys) == 0 {
		return parent
	}
	path := gjsonPath(keys)
	return apply(parent, func(v value) value {
		if v.kind != object && v.kind != list {
			return value{}
		}
		return fromJSON(gjson.Get(v.text, path).Raw)
	})
}

// bodyField also finds a field under a dotted top-level key, as ECS loggers write "log.level".
func bodyField(keys []string) evaluator {
	field := nestedField(keys)
	for n := 2; n <= len(keys); n++ {
		field = orElse(field, nestedField(append([]string{strings.Join(keys[:n], ".")}, keys[n:]...)))
	}
	return field
}

func nestedField(keys []string) evaluator {
	stored := descend(func(f frame) (value, error) { return fromJSON(f.Message.Body.Raw), nil }, keys)
	edited := func(f frame) (value, error) { return fromJSON(f.Body.JSON()), nil }
	if len(keys) > 0 {
		edited = descend(func(f frame) (value, error) { return fromJSON(f.Body.Member(keys[0])), nil }, keys[1:])
	}
	return func(f frame) (value, error) {
		if f.Body != nil {
			return edited(f)
		}
		return stored(f)
	}
}

func keyField(keys []string) evaluator {
	return textOrJSON(keys, func(f frame) (value, error) {
		if f.Message.Key == nil {
			return value{}, nil
		}
		return value{text, string(f.Message.Key)}, nil
	})
}

func (c *compiler) header(name ast.Node, keys []string) evaluator {
	if len(keys) == 0 {
		return c.fail(name, "name a header, as in $headers['x-request-id']")
	}
	return textOrJSON(keys[1:], func(f frame) (value, error) {
		content, _ := f.Message.Header(keys[0])
		if content == nil && f.Extent == Outline {
			return value{}, ErrUnknown
		}
		if content == nil {
			return value{}, nil
		}
		return value{text, string(content)}, nil
	})
}

// textOrJSON reads a key or a header as text or, when keys follow, as JSON.
func textOrJSON(keys []string, source evaluator) evaluator {
	if len(keys) == 0 {
		return source
	}
	return descend(apply(source, func(v value) value {
		valid, _, err := jsonscan.Value(v.text)
		if err != nil {
			return value{}
		}
		return fromJSON(valid)
	}), keys)
}

func (c *compiler) failureField(name ast.Node, keys []string) evaluator {
	if !c.scope.Failure {
		return c.fail(name, "$error can be read only inside withOnFailure")
	}
	names := []string{"exceptionMessage", "exceptionStacktrace", "exceptionClassName", "filter"}
	asked := strings.Join(keys, ".")
	i := slices.Index(names, asked)
	if i < 0 {
		return c.fail(name, "$error has no field %q; %s", asked, conf.Suggest(asked, names))
	}
	return func(f frame) (value, error) {
		if f.Failure == nil {
			return value{}, nil
		}
		return value{text, [...]string{f.Failure.Message, f.Failure.Stacktrace, f.Failure.ClassName, f.Failure.Filter}[i]}, nil
	}
}
