package filter

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
)

type excludeFilter struct {
	common
	Fields fieldList `json:"fields"`
}

func (f *excludeFilter) prepare(problems *conf.Problems) { requireFields(problems, f.Fields) }

func (f *excludeFilter) apply(r *run) error {
	for _, field := range f.Fields {
		r.doc.Remove(field)
	}
	return nil
}

func (f *excludeFilter) effect() effect {
	return effect{mustSucceed: true, secrets: secretsOf(&f.common, false, f.Fields...)}
}

type keepFilter struct {
	common
	Fields fieldList `json:"fields"`
}

func (f *keepFilter) prepare(problems *conf.Problems) { requireFields(problems, f.Fields) }

func (f *keepFilter) apply(r *run) error {
	r.doc.Keep(f.Fields)
	return nil
}

// A keep strands nothing: wherever a failure leaves a value, the filter removes it unless it lists that field.
func (f *keepFilter) effect() effect {
	return effect{mustSucceed: true, secrets: []secret{{except: f.Fields, hider: &f.common, lenient: true}}}
}

// minHashKey is the shortest key that is not easily guessed. Whoever has the key can hash every
// phone number until one fits.
const minHashKey = 16

const redacted = "[redacted]"

type maskFilter struct {
	common
	Fields      fieldList    `json:"fields"`
	Method      string       `json:"method" enum:"redact,hash"`
	Replacement *string      `json:"replacement"`
	Key         *conf.Secret `json:"key"`
	Pattern     string       `json:"pattern"`

	replacement, quoted string
	pattern             *regexp.Regexp
	hashers             *sync.Pool
}

func (f *maskFilter) prepare(problems *conf.Problems) {
	requireFields(problems, f.Fields)
	f.pattern = compileRegexp(problems, "pattern", f.Pattern)
	if f.replacement = redacted; f.Replacement != nil {
		f.replacement = *f.Replacement
	}
	f.quoted = jsonedit.Quote(f.replacement)
	switch {
	case f.Key == nil && f.Method != "hash":
	case f.Method == "redact":
		problems.Add("key", `is only for the method "hash"; remove one of the two`)
	case f.Replacement != nil:
		problems.Add("replacement", "has no use in a hash; remove it, or remove the key")
	case f.Key == nil || len(*f.Key) < minHashKey:
		problems.Add("key", `must be a secret of at least %d characters, such as "${MASK_KEY}"`, minHashKey)
	default:
		f.hashers = &sync.Pool{New: func() any { return hmac.New(sha256.New, []byte(*f.Key)) }}
	}
}

// compileRegexp compiles an option that may be empty.
func compileRegexp(problems *conf.Problems, option, pattern string) *regexp.Regexp {
	if pattern == "" {
		return nil
	}
	compiled, err := regexp.Compile(pattern)
	problems.Merge(option, err)
	return compiled
}

func (f *maskFilter) apply(r *run) error {
	for _, field := range f.Fields {
		r.doc.UpdateTree(field, r.spare(func(value string) string { return jsonedit.MapLeaves(value, f.mask) }))
	}
	return nil
}

func (f *maskFilter) mask(value string) string {
	switch {
	case value == "null":
		return value
	case f.pattern != nil && !jsonedit.IsObject(value):
		text := jsonedit.Text(value)
		if masked := f.pattern.ReplaceAllStringFunc(text, f.substitute); masked != text {
			return jsonedit.Quote(masked)
		}
		return value
	case f.hashers == nil:
		return f.quoted
	default:
		return jsonedit.Quote(f.substitute(jsonedit.Text(value)))
	}
}

func (f *maskFilter) substitute(text string) string {
	if f.hashers == nil {
		return f.replacement
	}
	hasher := f.hashers.Get().(hash.Hash)
	defer f.hashers.Put(hasher)
	hasher.Reset()
	hasher.Write([]byte(text))
	return hex.EncodeToString(hasher.Sum(nil))
}

func (f *maskFilter) effect() effect {
	secrets := secretsOf(&f.common, true, f.Fields...)
	for i := range secrets {
		secrets[i].pattern = f.pattern
	}
	return effect{mustSucceed: true, secrets: secrets}
}

// isAnchored reports whether a pattern may miss in a text what it matches in a piece of that text.
func isAnchored(pattern *regexp.Regexp) bool {
	var anchored func(*syntax.Regexp) bool
	anchored = func(re *syntax.Regexp) bool {
		anchors := []syntax.Op{syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine}
		return slices.Contains(anchors, re.Op) || slices.ContainsFunc(re.Sub, anchored)
	}
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	return err != nil || anchored(tree)
}
