package inspect

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/query"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/misfit"
)

// Advice is a next step.
type Advice struct {
	Text string `json:"text"`
	// Command is for a shell, or for the engine if it begins with a method such as POST.
	Command string `json:"command"`
}

// AddAdvice leaves out what the list has already.
func AddAdvice(list []Advice, more ...Advice) []Advice {
	for _, advice := range more {
		if !slices.Contains(list, advice) {
			list = append(list, advice)
		}
	}
	return list
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// advise makes a command line of the words, for b's config and pipeline. Each stays one word in a shell, whatever it holds.
func (b *Bridge) advise(text string, words ...string) Advice {
	flags := slices.Clip(b.Flags)
	if b.Name != "" {
		flags = append(flags, "--pipeline", strings.ReplaceAll(b.Name, ", ", ","))
	}
	line := slices.Concat([]string{"kebridge"}, words[:1], flags, words[1:])
	for i, word := range line {
		if !plainWord.MatchString(word) {
			line[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return Advice{text, strings.Join(line, " ")}
}

// operand keeps a text that begins with a dash from being read as a flag.
func operand(words []string, text string) []string {
	if strings.HasPrefix(text, "-") {
		words = append(words, "--")
	}
	return append(words, text)
}

// beyondMappings lists the ways of not fitting that no choice of type mends.
func beyondMappings() []misfit.Kind {
	return []misfit.Kind{misfit.BadName, misfit.Reserved, misfit.Duplicate, misfit.TooDeep, misfit.NoTime}
}

// adviser works out what to do about rescues and dead letters, for one answer.
type adviser struct {
	scope *Bridge
	// types has the fields of each index that was looked at.
	types map[string]map[string][]string
}

func (b *Bridge) adviser() adviser { return adviser{b, map[string]map[string][]string{}} }

// complete fills in a place's Mapped and Next.
func (a adviser) complete(ctx context.Context, place *Place) {
	owner := a.scope.members()[0]
	for _, member := range a.scope.members() {
		if member.Group == place.group {
			owner = member
		}
	}
	switch place.Outcome {
	case DeadLettered:
		place.Next = []Advice{owner.advise("Mend the cause, and then send the dead letters again", "replay")}
	case Rescued:
		if slices.ContainsFunc(beyondMappings(), func(kind misfit.Kind) bool { return strings.HasSuffix(place.Reason, string(kind)) }) {
			place.Next = []Advice{owner.advise("Mend the field with a filter, and then store the rescued documents again", "replay", "--rescued")}
			return
		}
		place.Mapped = a.mapped(ctx, place)
		apply := "Apply it, which makes the rescued documents whole"
		if rolled.MatchString(place.Index) {
			apply = "Apply it to the documents from now on"
		}
		place.Next = []Advice{
			owner.advise("Choose a type that fits, and put it in sinkConfig.indexMappings", "mapping", "--last", "1000"),
			owner.advise(apply, "rebuild", "--index", owner.nameOf(place.Index)),
		}
	default:
	}
}

func (a adviser) mapped(ctx context.Context, place *Place) string {
	const most = 5
	if a.types[place.Index] == nil {
		a.types[place.Index], _ = query.Types(ctx, a.scope.Engine, []string{place.Index}) // the advice holds without the types
	}
	var said []string
	for _, field := range place.moved {
		if types := a.types[place.Index][field]; len(types) > 0 && len(said) < most {
			said = append(said, fmt.Sprintf("%s is mapped as %s", field, types[0]))
		}
	}
	return strings.Join(said, ", ")
}

var (
	// rolled matches an index of a data stream or of an alias that rolls over, which a rebuild does not copy.
	rolled = regexp.MustCompile(`-0\d{5}$`)
	// affixes are what the engine or a rebuild adds to the name that the bridge writes to.
	affixes = regexp.MustCompile(`^\.ds-|(-\d{4}\.\d\d\.\d\d)?-0\d{5}$|-v\d+$`)
)

// nameOf returns the config's name for an index, which may be behind an alias or a data stream.
func (b *Bridge) nameOf(index string) string {
	bare := affixes.ReplaceAllString(index, "")
	isOwn := func(name string) bool {
		return slices.ContainsFunc(b.Indices, func(pattern string) bool {
			matches, _ := path.Match(pattern, name) // a name that is no pattern matches nothing
			return matches
		})
	}
	switch {
	case slices.Contains(b.Indices, index):
		return index
	case isOwn(bare):
		return bare
	case !isOwn(index) && len(b.Indices) == 1 && !strings.Contains(b.Indices[0], "*"):
		return b.Indices[0]
	default:
		return index
	}
}

// noteClosed makes an answer partial if it has passed over a closed index.
func (b *Bridge) noteClosed(ctx context.Context, indices []string, caveats *Caveats) {
	const most = 5
	closed := query.Closed(ctx, b.Engine, indices)
	if len(closed) == 0 {
		return
	}
	named := closed[:min(len(closed), most)]
	what := strings.Join(named, ", ")
	if len(closed) > most {
		what += fmt.Sprintf(" and %d more", len(closed)-most)
	}
	caveats.lack("closed, and so not searched: " + what)
	caveats.Next = AddAdvice(caveats.Next, Advice{"Ask the engine to open what is closed", "POST /" + strings.Join(named, ",") + "/_open"})
}
