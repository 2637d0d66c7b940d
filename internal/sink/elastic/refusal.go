package elastic

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
)

// refusal is an error of the engine, and what it means.
type refusal struct{ engine.Refusal }

func classify(err *engine.Error, ofItem bool) refusal { return refusal{engine.Classify(err, ofItem)} }

var namedField = regexp.MustCompile(`(?:field|mapper|mapping for|mapping|introduction of) \[(.{1,256}?)\](?:[ :.,]|$)|field="(.{1,256}?)"`)

// ownWords returns the reason up to the first value that it quotes.
func (r refusal) ownWords() string {
	words := r.Reason
	for _, opening := range []string{"Preview of", ` '`, ` "`} {
		words, _, _ = strings.Cut(words, opening)
	}
	return words
}

// field returns the field that the reason names first.
func (r refusal) field() string {
	if found := namedField.FindStringSubmatch(r.ownWords()); found != nil && r.Meaning == engine.Unmappable {
		return found[1] + found[2]
	}
	return ""
}

// cause describes the refusal without any value of a document.
func (r refusal) cause() *pipeline.Cause {
	reason := strings.TrimSpace(fmt.Sprintf("the engine answered %d %s", r.Status, r.Type))
	if r.Quotable {
		reason += ": " + r.Reason
	} else if field := r.field(); field != "" {
		reason += " for field " + field
	}
	return &pipeline.Cause{Stage: pipeline.StageIndex, Reason: reason, Remedy: r.Remedy, Err: r.Error}
}

// wait returns the result for items that cannot be written because a call about their index failed.
// No such failure is an item's own fault, and none quotes a document.
func wait(action string, err error) flow.Result {
	refused, answered := errors.AsType[*engine.Error](err)
	if !answered {
		return flow.Result{Verdict: pipeline.Pressure, Cause: &pipeline.Cause{Stage: pipeline.StageIndex, Reason: err.Error()}}
	}
	r := classify(refused, false)
	r.Quotable = r.Type != ""
	cause := r.cause()
	if cause.Reason = "cannot " + action + ": " + cause.Reason; r.Meaning == engine.Pressure {
		return flow.Result{Verdict: pipeline.Pressure, Cause: cause}
	}
	if cause.Remedy == "" {
		cause.Remedy = "correct its definition in the config"
	}
	return flow.Result{Verdict: pipeline.Blocked, Cause: cause}
}

// isInvalid reports whether the engine refused a call for what it asked, so that waiting cannot help.
func isInvalid(err error) bool {
	refused, answered := errors.AsType[*engine.Error](err)
	return answered && refused.Status == http.StatusBadRequest && classify(refused, false).Meaning >= engine.Unmappable
}
