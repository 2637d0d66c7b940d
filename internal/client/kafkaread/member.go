package kafkaread

import (
	"context"
	"fmt"
	"slices"
	"strings"

	ck "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/offsets"
)

// Member is a running instance of the bridge.
type Member struct {
	// ID is unique in the group.
	ID       string `json:"id"`
	ClientID string `json:"clientId"`
	Host     string `json:"host"`
	// Partitions are those that it owns now.
	Partitions []offsets.ID `json:"partitions"`
	// Waiting is set, under the consumer protocol, while another member has yet to give up a partition that is to be this one's.
	Waiting bool `json:"-"`
}

// Members lists the group's members. There are none while no instance runs.
func (r *Reader) Members(ctx context.Context) ([]Member, error) {
	if r.opts.Properties.GroupID() == "" || r.opts.Properties.Brokers() == "" {
		return nil, nil
	}
	if _, err := r.ping(ctx); err != nil {
		return nil, err
	}
	return Members(ctx, r.client.Admin, r.opts.Properties.GroupID())
}

// Members lists the members of any group, each with its partitions in order.
func Members(ctx context.Context, admin *ck.AdminClient, group string) ([]Member, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := admin.DescribeConsumerGroups(ctx, []string{group})
	if err != nil {
		return nil, fmt.Errorf("cannot describe group %s: %w", group, err)
	}
	var members []Member
	for _, described := range result.ConsumerGroupDescriptions {
		if code := described.Error.Code(); code != ck.ErrNoError && code != ck.ErrGroupIDNotFound {
			return nil, fmt.Errorf("cannot describe group %s: %w", group, described.Error)
		}
		for _, m := range described.Members {
			member := Member{ID: m.ConsumerID, ClientID: m.ClientID, Host: strings.TrimPrefix(m.Host, "/")}
			for _, at := range m.Assignment.TopicPartitions {
				member.Partitions = append(member.Partitions, idOf(at))
			}
			member.Waiting = m.TargetAssignment != nil && len(m.TargetAssignment.TopicPartitions) > len(member.Partitions)
			slices.SortFunc(member.Partitions, offsets.ID.Compare)
			members = append(members, member)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
	return members, nil
}
