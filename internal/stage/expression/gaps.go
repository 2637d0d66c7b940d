package expression

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/debezium"
)

// Extent says how much of its row a message tells.
type Extent uint8

// The extents.
const (
	// Whole is an ordinary message.
	Whole Extent = iota
	// Gapped is a message with gaps in place of some values.
	Gapped
	// Partial is Gapped, and says nothing of a field that it lacks.
	Partial
	// Outline is Partial, and stands for any message about its row, whatever its time, offset and further headers.
	Outline
)

// ExtentOf returns the extent of a message that was made from a change.
func ExtentOf(change *debezium.Change) Extent {
	switch {
	case change.Partial:
		return Partial
	case change.HasGaps:
		return Gapped
	default:
		return Whole
	}
}

// ErrUnknown means that a result depends on a value which the message does not tell.
var ErrUnknown = errors.New("it reads a column that the change leaves out")

// errUnchanged is ErrUnknown for a large column, of which it is known that it is neither null nor empty.
var errUnchanged = fmt.Errorf("%w", ErrUnknown)

// knownField is bodyField for a message of any extent.
func knownField(keys []string) evaluator {
	field, path := bodyField(keys), gjsonPath(keys)
	var parents []evaluator
	for n := 1; n < len(keys); n++ {
		parents = append(parents, bodyField(keys[:n]))
	}
	return func(f frame) (value, error) {
		v, err := field(f)
		if f.Extent == Whole {
			return v, err
		}
		for _, parent := range parents {
			if outer, _ := parent(f); debezium.IsGap(outer.json()) {
				return value{}, ErrUnknown
			}
		}
		switch raw := v.json(); {
		case raw != debezium.Unknown && debezium.IsGap(raw):
			return value{}, errUnchanged
		case debezium.HoldsGap(raw), f.Extent >= Partial && (len(keys) == 0 || v.kind == absent && !gjson.Get(f.body(), path).Exists()):
			return value{}, ErrUnknown
		default:
			return v, err
		}
	}
}

func (e Env) body() string {
	if e.Body != nil {
		return e.Body.JSON()
	}
	return e.Message.Body.Raw
}

// passing is for what differs between the messages about one row.
func passing(operand evaluator) evaluator {
	return func(f frame) (value, error) {
		if f.Extent == Outline {
			return value{}, ErrUnknown
		}
		return operand(f)
	}
}

// presence is for an operand of which only matters whether it is null or empty.
func presence(operand evaluator) evaluator {
	return func(f frame) (value, error) {
		v, err := operand(f)
		if errors.Is(err, errUnchanged) {
			return value{text, "large"}, nil
		}
		return v, err
	}
}

// logic is || if decisive is true, and && otherwise. One decisive side makes up for an unknown one.
func logic(left, right evaluator, decisive bool) evaluator {
	return func(f frame) (value, error) {
		a, unknown := left(f)
		if unknown == nil && a.isTrue() == decisive || unknown != nil && !errors.Is(unknown, ErrUnknown) {
			return fromBool(decisive), unknown
		}
		b, err := right(f)
		if err == nil && b.isTrue() == decisive {
			return fromBool(decisive), nil
		}
		if unknown != nil {
			err = unknown
		}
		return fromBool(!decisive), err
	}
}

// Knows returns an error that is ErrUnknown if a hole reads a value which the message does not tell.
// Where a hole can fall back on the key or a header, a field that is missing is taken as such.
func (t *Template) Knows(env Env) error {
	for _, hole := range t.holes {
		env := env
		if !hole.needsBody() {
			env.Extent = min(env.Extent, Gapped)
		}
		if _, err := hole.run(env); errors.Is(err, ErrUnknown) {
			return err
		}
	}
	return nil
}
