package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// Pipelines are those that a command works on, in the order of the config. There is at least one.
type Pipelines []*App

// ErrChoice is a command's choice of pipelines that the config cannot meet.
var ErrChoice = errors.New("--pipeline")

// New checks the named pipelines of a file, or all of them, and connects to nothing. Its error is a
// conf.Problems with every mistake, or an ErrChoice.
func New(file File, opts Options, need Need, names ...string) (Pipelines, error) {
	chosen, err := file.choose(names)
	if err != nil {
		return nil, err
	}
	opts = opts.withDefaults()
	var (
		all      Pipelines
		mistakes conf.Problems
	)
	for _, config := range chosen {
		a, err := newApp(config, opts, need)
		own, _ := errors.AsType[conf.Problems](err)
		all, mistakes = append(all, a), append(mistakes, own...)
	}
	problems := slices.Concat(file.clashes, sayOnce(mistakes, len(chosen)))
	for _, name := range slices.Sorted(maps.Keys(opts.Indexers)) {
		if file.find(name) < 0 {
			problems.Add("pipelines", "has none named %q, for which this program has an indexer; add it, or correct the name", name)
		}
	}
	if opts.Source != nil && len(chosen) > 1 {
		problems.Add("pipelines", "cannot share this program's own Source; keep one pipeline")
	}
	if len(file.pipelines)+len(problems) == 0 {
		problems.Add("", "the config is empty; read one with LoadConfig or ParseConfig")
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return all, nil
}

func (f *File) choose(names []string) ([]Config, error) {
	if len(names) == 0 || len(f.clashes) > 0 {
		return f.pipelines, nil
	}
	var known []string
	for _, c := range f.pipelines {
		known = append(known, c.name)
	}
	chosen := make(map[string]bool)
	for _, name := range names {
		switch i := f.find(name); {
		case i >= 0:
			chosen[known[i]] = true
		case known[0] == "":
			return nil, fmt.Errorf("%w %q: the config has no list of pipelines; leave the flag out", ErrChoice, name)
		default:
			return nil, fmt.Errorf("%w %q: the config has no such pipeline; %s", ErrChoice, name, conf.Suggest(name, known))
		}
	}
	return slices.DeleteFunc(slices.Clone(f.pipelines), func(c Config) bool { return !chosen[c.name] }), nil
}

// sayOnce leaves one of a mistake that all of several pipelines have, and has it name none.
func sayOnce(mistakes conf.Problems, pipelines int) (once conf.Problems) {
	counts := make(map[conf.Problem]int)
	for _, mistake := range mistakes {
		mistake.Pipeline = ""
		counts[mistake]++
	}
	said := make(map[conf.Problem]bool)
	for _, mistake := range mistakes {
		shared := conf.Problem{Path: mistake.Path, Message: mistake.Message}
		if counts[shared] < pipelines || pipelines == 1 {
			once = append(once, mistake)
		} else if !said[shared] {
			once, said[shared] = append(once, shared), true
		}
	}
	return once
}

// One returns the pipeline of a command that cannot work on several.
func (all Pipelines) One() (*App, error) {
	if len(all) == 1 {
		return all[0], nil
	}
	var names []string
	for _, a := range all {
		names = append(names, a.Name())
	}
	return nil, fmt.Errorf("this command works on one pipeline; choose it with %w, from %s", ErrChoice, strings.Join(names, ", "))
}

// Notices returns those of each pipeline, under its name.
func (all Pipelines) Notices() (notices []string) {
	for _, a := range all {
		for _, notice := range a.Notices() {
			notices = append(notices, conf.Problem{Pipeline: a.Name(), Message: notice}.String())
		}
	}
	return notices
}

// Check returns the findings of each pipeline.
func (all Pipelines) Check(ctx context.Context) []Finding {
	return slices.Concat(inParallel(all, func(a *App) []Finding {
		findings := a.Check(ctx)
		for i := range findings {
			findings[i].Pipeline = a.Name()
		}
		return findings
	})...)
}
