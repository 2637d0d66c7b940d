package bench

import (
	"context"
	"errors"
	"time"
)

const (
	settleTime = time.Second
	idleTime   = 4 * time.Second
)

// quietScenarios show what a program costs when there is nothing to do.
func quietScenarios() []Scenario {
	return besideRsyslog(Scenario{
		name: "quiet/1KB", input: &input{perSecond: 100, record: auditEvents(1000)}, measure: trickle, once: true,
		lasts: func(Options) time.Duration { return 2 * time.Second },
	})
}

// trickle is steady, and then produces nothing.
func trickle(ctx context.Context, t *trial) (figures, error) {
	result, err := steady(ctx, t)
	if err == nil {
		result.idlePercent, err = t.idlePercent()
	}
	return result, err
}

func (t *trial) idlePercent() (float64, error) {
	time.Sleep(settleTime)
	before, errBefore := cpuTime(t.process.PID())
	time.Sleep(idleTime)
	after, errAfter := cpuTime(t.process.PID())
	return 100 * (after - before).Seconds() / idleTime.Seconds(), errors.Join(errBefore, errAfter)
}
