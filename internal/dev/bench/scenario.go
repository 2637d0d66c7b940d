package bench

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

const (
	// peerSuffix ends the name of each scenario that runs rsyslog.
	peerSuffix = "-rsyslog"
	// baseSuffix ends the name of each that runs Options.Base.
	baseSuffix = "-base"
	// farAway is the round trip to a distant engine.
	farAway = 50 * time.Millisecond
)

// Scenario is a row of the table. It needs a name and an input.
type Scenario struct {
	// name is "family/case".
	name string
	// baseline names the scenario that this one is compared with.
	baseline string
	input    *input
	// configure adds to the minimal config.
	configure func(*client.Config)
	// program replaces kebridge run.
	program program
	// measure replaces drain, or steady for an input that arrives at a rate.
	measure func(context.Context, *trial) (figures, error)
	// lasts replaces Options.Steady as the time for which an input arrives at its rate.
	lasts func(Options) time.Duration
	// once makes one run enough, for a scenario that takes long or has no close target.
	once bool

	// engine writes to the real engine in place of the endpoint.
	engine bool
	// warms says that the scenario fills the engine before it measures, and so needs no warm-up.
	warms bool
	// delay holds back each request, and neighbourDelay each that has documents of the neighbour.
	delay, neighbourDelay time.Duration
	// misfits says that some documents hold the text misfit, for which they are refused.
	misfits bool
	// routes are further http.ServeMux patterns for the endpoint, such as a schema registry's.
	routes map[string]http.Handler
}

// Scenarios lists every family. The first on the real engine warms it up for the others.
func Scenarios() []Scenario {
	small := &input{messages: 1_000_000, record: auditEvents(200)}
	medium := &input{messages: 500_000, record: auditEvents(1000)}
	forEngine := &input{messages: engineMessages, record: auditEvents(1000)}
	return slices.Concat(
		jsonScenarios(small, medium),
		topicScenarios(),
		indexerScenarios(small, medium),
		shapingScenarios(medium),
		oneRun(parserScenarios()...),
		formatScenarios(),
		oneRun(debeziumScenarios()...),
		troubleScenarios(medium),
		auditScenarios(small, medium),
		oneRun(shapeScenarios(small)...),
		metricsScenarios(small),
		traceScenarios(),
		quietScenarios(),
		pipelineScenarios(),
		traceCommandScenarios(),
		engineScenarios(forEngine),
		recoveryScenarios(forEngine),
		oneRun(mappingScenarios(forEngine)...),
		rebuildScenarios(forEngine),
		lookupScenarios(),
		keyedScenarios(),
		steadyScenarios(),
		isolationScenarios(),
	)
}

// Name is "family/case".
func (s Scenario) Name() string { return s.name }

// Select returns the scenarios whose names match, with their baselines. Without peer, it leaves rsyslog out.
func Select(pattern *regexp.Regexp, peer bool) ([]Scenario, error) {
	all, wanted := Scenarios(), map[string]bool{}
	for _, s := range all {
		if pattern.MatchString(s.name) {
			wanted[s.name], wanted[s.baseline] = true, true
		}
	}
	chosen := slices.DeleteFunc(all, func(s Scenario) bool {
		return !wanted[s.name] || !peer && strings.HasSuffix(s.name, peerSuffix)
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%s matches no scenario; --list names them", pattern)
	}
	return chosen, nil
}

// besideRsyslog returns a scenario after its baseline, which is rsyslog at the same work.
func besideRsyslog(s Scenario) []Scenario {
	peer := s
	peer.name, peer.program = s.name+peerSuffix, rsyslog
	s.baseline = peer.name
	return []Scenario{peer, s}
}

func oneRun(scenarios ...Scenario) []Scenario {
	for i := range scenarios {
		scenarios[i].once = true
	}
	return scenarios
}

// sink adds members to sinkConfig.
func sink(members string) func(*client.Config) {
	return func(c *client.Config) { c.Sink = members }
}
