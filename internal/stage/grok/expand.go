package grok

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// maxExpansion bounds a pattern whose definitions multiply each other.
const maxExpansion = 1 << 20

// reference matches %{NAME}, %{NAME:field}, %{NAME:field:type}, the start of a group (?<field>,
// an escaped character, which is neither, and a %{ that is none of these.
var reference = regexp.MustCompile(`%\{(\w+)(?::([^:{}]+))?(?::(\w+))?\}|\(\?P?<([^=!>][^>]*)>|\\.|%\{`)

// expansion builds a regular expression whose groups are named by their index in captures.
type expansion struct {
	library   Library
	namedOnly bool
	text      strings.Builder
	captures  []Capture
}

func (e *expansion) expand(pattern string, within []string) error {
	for {
		if e.text.Len() > maxExpansion {
			return errors.New("the pattern grows past 1 MiB when its definitions are filled in")
		}
		at := reference.FindStringIndex(pattern)
		if at == nil {
			e.text.WriteString(pattern)
			return nil
		}
		e.text.WriteString(pattern[:at[0]])
		switch found := reference.FindStringSubmatch(pattern[at[0]:at[1]]); {
		case found[1] != "":
			if err := e.include(found[1], Capture{found[2], found[3]}, within); err != nil {
				return err
			}
		case found[4] != "":
			field, typeName, _ := strings.Cut(found[4], ":")
			e.open(Capture{field, typeName})
		case found[0] == "%{" && len(within) == 0:
			return errors.New("a %{ is not closed or not well formed; write %{NAME}, %{NAME:field} or %{NAME:field:int}")
		default:
			e.text.WriteString(found[0])
		}
		pattern = pattern[at[1]:]
	}
}

func (e *expansion) include(name string, capture Capture, within []string) error {
	definition, known := e.library[name]
	if !known {
		return fmt.Errorf("unknown pattern %s; %s", name, conf.Suggest(name, slices.Sorted(maps.Keys(e.library))))
	}
	if slices.Contains(within, name) {
		return fmt.Errorf("the pattern %s is defined by way of itself", name)
	}
	if capture.Field == "" && !e.namedOnly {
		capture.Field = name
	}
	e.open(capture)
	err := e.expand(definition, append(within, name))
	e.text.WriteByte(')')
	return err
}

func (e *expansion) open(capture Capture) {
	if capture.Field == "" {
		e.text.WriteString("(?:")
		return
	}
	// Logstash writes a nested field as [user][name].
	if strings.HasPrefix(capture.Field, "[") && !strings.ContainsAny(capture.Field, `'"`) {
		capture.Field = strings.ReplaceAll(strings.Trim(capture.Field, "[]"), "][", ".")
	}
	e.text.WriteString("(?P<" + strconv.Itoa(len(e.captures)) + ">")
	e.captures = append(e.captures, capture)
}
