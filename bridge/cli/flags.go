package cli

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/app"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

// listenAddress is host:port, or empty for none.
type listenAddress string

// Validate is called by the parser.
func (a listenAddress) Validate() error {
	_, port, _ := net.SplitHostPort(string(a))
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && a != "" {
		return fmt.Errorf("%q is not an address with a port; write :9464 for every interface, or 127.0.0.1:9464", a)
	}
	return nil
}

// indexPatterns checks the values of --index, and spells them as the engine does.
func indexPatterns(names []string) (patterns []string, err error) {
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		if err := indexname.Check(strings.ReplaceAll(name, "*", "x")); err != nil {
			return nil, usageError{fmt.Errorf("--index %q: %w", name, err)}
		}
		patterns = append(patterns, name)
	}
	return patterns, nil
}

func checkPeriod(since, until timeformat.Moment) error {
	if !until.IsZero() && !since.Before(until.Time) {
		return usageError{errors.New("--since is not before --until, so nothing lies between them")}
	}
	return nil
}

// rateFlag is for the commands that write many documents, and then exit.
type rateFlag struct {
	RateLimit *uint32 `placeholder:"N" help:"Write at most N documents a second, in place of sinkConfig.bulk.rateLimit. 0 is no limit."`
}

func (f rateFlag) newApp(in *invocation, need app.Need) (*app.App, error) {
	a, err := in.newApp(need)
	if err == nil && f.RateLimit != nil {
		a.LimitRate(int(*f.RateLimit))
	}
	return a, err
}
