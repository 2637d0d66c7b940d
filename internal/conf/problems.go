// Package conf reads config.json into the structs of the parts that own its sections, and collects
// every mistake with its path.
package conf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one mistake in a config.
type Problem struct {
	// Pipeline is empty unless the mistake concerns only some of a list of pipelines.
	Pipeline string `json:"pipeline,omitempty"`
	// Path names the setting, such as sinkConfig.bulk.maxBytes.
	Path string `json:"path"`
	// Message gives the cause and the fix.
	Message string `json:"message"`
}

func (p Problem) String() string {
	text := p.Message
	if p.Path != "" {
		text = p.Path + ": " + text
	}
	if p.Pipeline != "" {
		text = "pipeline " + p.Pipeline + ": " + text
	}
	return text
}

// Problems is an error that lists mistakes, one a line. Paths are relative until merged into a parent's list.
type Problems []Problem

// Add records a mistake.
func (p *Problems) Add(path, format string, args ...any) {
	*p = append(*p, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

// Merge records err, if any, under path. The paths of a Problems are kept below it.
// Only the first finding about a setting counts: one that could not be read is not also missing.
func (p *Problems) Merge(path string, err error) {
	if err == nil {
		return
	}
	var inner Problems
	if !errors.As(err, &inner) {
		inner = Problems{{Message: err.Error()}}
	}
	earlier := *p
	for _, problem := range inner {
		problem.Path = join(path, problem.Path)
		if problem.Path == "" || !slices.ContainsFunc(earlier, func(e Problem) bool { return e.Path == problem.Path }) {
			*p = append(*p, problem)
		}
	}
}

// Err returns p as an error, or nil if it is empty.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

func join(parent, child string) string {
	if parent == "" || child == "" || child[0] == '[' {
		return parent + child
	}
	return parent + "." + child
}

// Suggest tells the user what to write in place of an unknown word: the nearest known one, or, if
// none is near and they are few, all of them.
func Suggest(word string, known []string) string {
	nearest, least := "", 0
	for _, candidate := range known {
		typed, meant := strings.ToLower(word), strings.ToLower(candidate)
		d := levenshtein.ComputeDistance(typed, meant)
		if len(typed) > 3 && strings.HasSuffix(meant, typed) {
			d = min(d, 2) // the end of a name, such as index for defaultIndex, is as near as a slip
		}
		if nearest == "" || d < least {
			nearest, least = candidate, d
		}
	}
	switch {
	case nearest == "":
		return "remove it"
	case least > max(2, len(word)/3) && len(known) <= 16:
		return "use one of " + strings.Join(known, ", ")
	default:
		return fmt.Sprintf("did you mean %q?", nearest)
	}
}
