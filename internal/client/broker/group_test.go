package broker

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatACoordinatorWouldRefuseIsFound(t *testing.T) {
	modern := settings{"group.protocol": "consumer"}
	for _, c := range []struct {
		own, coordinator settings
		want             string
	}{
		{modern, nil, "<nil>"}, // the login may not see the settings
		{modern, settings{"group.coordinator.rebalance.protocols": "classic"}, "remove sourceConfig.group.protocol"},
		{modern, settings{"group.coordinator.rebalance.protocols": "classic,consumer", "group.min.session.timeout.ms": "30000"}, "<nil>"},
		{nil, settings{"group.min.session.timeout.ms": "30000"}, "a session of 15000 ms"},
		{settings{"max.poll.interval.ms": "5000"}, settings{"group.min.session.timeout.ms": "6000"}, "a session of 5000 ms"},
		{nil, settings{"offset.metadata.max.bytes": "10"}, MetadataRemedy},
	} {
		if got := fmt.Sprint(c.own.fitCoordinator(c.coordinator)); !strings.Contains(got, c.want) {
			t.Errorf("%v on %v: got %s, want %s", c.own, c.coordinator, got, c.want)
		}
	}
}
