package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	clusterBrokers = 3
	firstBrokerID  = controllerID + 1
)

// KafkaCluster is three brokers and a controller, each of which can be paused, killed and restarted
// alone. By default a topic has three replicas, of which a write needs two.
type KafkaCluster struct {
	Controller *Kafka
	Brokers    []*Kafka
	// Addr lists the brokers, as bootstrap.servers does.
	Addr string
}

// StartKafkaCluster gives every node the options, and returns when a group can find its coordinator.
func StartKafkaCluster(ctx context.Context, options KafkaOptions) (*KafkaCluster, error) {
	quorum, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	properties := map[string]string{
		"default.replication.factor":       fmt.Sprint(clusterBrokers),
		"offsets.topic.replication.factor": fmt.Sprint(clusterBrokers),
		"min.insync.replicas":              fmt.Sprint(clusterBrokers - 1),
	}
	maps.Copy(properties, options.Properties)
	options.Properties = properties

	c := &KafkaCluster{Brokers: make([]*Kafka, clusterBrokers)}
	group, starting := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		c.Controller, err = startKafkaNode(starting, options, kafkaRole{id: controllerID, controller: true, quorum: quorum, ready: listens})
		return err
	})
	for i := range c.Brokers {
		group.Go(func() (err error) {
			c.Brokers[i], err = startKafkaNode(starting, options, kafkaRole{id: firstBrokerID + int32(i), broker: true, quorum: quorum, ready: isListed})
			return err
		})
	}
	if err = group.Wait(); err == nil {
		err = c.Brokers[0].await(ctx, func(ctx context.Context) error { return coordinates(ctx, c.Brokers[0]) })
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	addrs := make([]string, len(c.Brokers))
	for i, broker := range c.Brokers {
		addrs[i] = broker.Addr
	}
	c.Addr = strings.Join(addrs, ",")
	return c, nil
}

// Broker returns the broker with a node id, such as a partition's leader or a group's coordinator, or nil.
func (c *KafkaCluster) Broker(id int32) *Kafka {
	if i := int(id - firstBrokerID); i >= 0 && i < len(c.Brokers) {
		return c.Brokers[i]
	}
	return nil
}

// Close kills the nodes and deletes their data.
func (c *KafkaCluster) Close() (err error) {
	for _, node := range append([]*Kafka{c.Controller}, c.Brokers...) {
		if node != nil {
			err = errors.Join(err, node.Close())
		}
	}
	return err
}

func listens(ctx context.Context, controller *Kafka) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", controller.Listeners["CONTROLLER"])
	if err != nil {
		return err
	}
	return connection.Close()
}

// isListed succeeds once the controller has let a broker in. It does not depend on the other brokers.
func isListed(ctx context.Context, broker *Kafka) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	listed, err := kadm.NewClient(client).ListBrokers(ctx)
	if err == nil && !slices.ContainsFunc(listed, func(b kadm.BrokerDetail) bool { return fmt.Sprintf("%s:%d", b.Host, b.Port) == broker.Addr }) {
		return errors.New("the broker is still fenced")
	}
	return err
}
