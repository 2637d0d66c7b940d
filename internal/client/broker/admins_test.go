package broker

import (
	"log/slog"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func TestAnAdminClientIsSharedUntilItsLastBorrowerIsDone(t *testing.T) {
	cluster, err := kafka.NewMockCluster(1)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	admins := NewAdmins(slog.New(slog.DiscardHandler))
	borrow := func(key, value string) (*Producer, func()) {
		admin, giveBack, err := admins.Borrow(Properties{"bootstrap.servers": []byte(`"` + cluster.BootstrapServers() + `"`), key: []byte(value)})
		if err != nil {
			t.Fatal(err)
		}
		return admin, giveBack
	}
	first, giveFirst := borrow("group.id", `"a"`)
	second, giveSecond := borrow("group.id", `"b"`)
	other, giveOther := borrow("client.id", `"other"`)
	defer giveOther()
	if first != second || first == other {
		t.Error("a client is to be shared between groups, and not between other settings")
	}
	if giveFirst(); second.IsClosed() {
		t.Error("closed while it is lent")
	}
	if giveSecond(); !second.IsClosed() {
		t.Error("left open")
	}
}
