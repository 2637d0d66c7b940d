package bench

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

// steadyScenarios measure programs that have caught up, with what they cost a real engine.
func steadyScenarios() (all []Scenario) {
	const usual, usualRate = "steady/2000", 2000
	events := auditEvents(1000)
	row := func(name string, in input, shards int) Scenario {
		return Scenario{name: name, input: &in, engine: true, once: true, measure: steadyInto(shards)}
	}
	for _, rate := range []int{20, 200, usualRate, 10_000} {
		plain := row(fmt.Sprintf("steady/%d", rate), input{perSecond: rate, record: events}, 1)
		batching := plain
		batching.name, batching.baseline, batching.program = plain.name+"-batching"+peerSuffix, plain.name, batchingRsyslog
		all = append(append(all, besideRsyslog(plain)...), batching)
	}
	atOnce := row("steady/200-linger-0", input{perSecond: 200, record: events}, 1)
	atOnce.baseline, atOnce.configure = "steady/200"+peerSuffix, sink(`"bulk": {"linger": 0}`)
	byKeys := keyedEvents(0, usualRate)
	byKeys.perSecond = usualRate
	keyed := row(usual+"-keyed", *byKeys, 1)
	keyed.baseline, keyed.configure = usual, sink(byKey)
	return slices.Concat(
		append(all, atOnce, keyed),
		besideRsyslog(row(usual+"-200-partitions", input{perSecond: usualRate, record: events, partitions: 200}, 1)),
		besideRsyslog(row(usual+"-5-shards", input{perSecond: usualRate, record: events}, 5)),
	)
}

// steadyInto is steady, for an index with a number of shards.
func steadyInto(shards int) func(context.Context, *trial) (figures, error) {
	return func(ctx context.Context, t *trial) (figures, error) {
		if err := t.putTemplate(ctx, shards); err != nil {
			return figures{}, err
		}
		return steady(ctx, t)
	}
}

// putTemplate has the trial's indices refreshed each second, as those are that someone searches.
// Each program still makes and maps them in its own way.
func (t *trial) putTemplate(ctx context.Context, shards int) error {
	_, err := call(ctx, http.MethodPut, t.realEngine+"/_index_template/"+t.config.Group, fmt.Sprintf(
		`{"index_patterns": [%q, %q], "template": {"settings": {"number_of_shards": %d, "refresh_interval": "1s"}}}`,
		t.config.Group, t.config.Group+"-*", shards))
	return err
}
