package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const accessTimeout = 10 * time.Second

// MayRead returns nil if the topic exists and the login may read it. It reads and creates nothing.
func (p *Producer) MayRead(ctx context.Context, topic string) error {
	return p.mayUse(ctx, topic, kafka.ACLOperationRead, "Read")
}

// MayWrite returns nil if the topic exists and the login may write to it. It writes and creates nothing.
func (p *Producer) MayWrite(ctx context.Context, topic string) error {
	return p.mayUse(ctx, topic, kafka.ACLOperationWrite, "Write")
}

// ErrNoTopic is the answer of MayRead and MayWrite for a missing topic.
var ErrNoTopic = errors.New("the topic does not exist")

func (p *Producer) mayUse(ctx context.Context, topic string, operation kafka.ACLOperation, name string) error {
	ctx, cancel := context.WithTimeout(ctx, accessTimeout)
	defer cancel()
	result, err := p.Admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames([]string{topic}), kafka.SetAdminOptionIncludeAuthorizedOperations(true))
	if err != nil || len(result.TopicDescriptions) != 1 {
		return p.unanswered(err)
	}
	switch found := result.TopicDescriptions[0]; {
	case found.Error.Code() == kafka.ErrUnknownTopicOrPart:
		return ErrNoTopic
	case found.Error.Code() == kafka.ErrTopicAuthorizationFailed, lacks(found.AuthorizedOperations, operation):
		return missingPermission(name, "topic", topic)
	case found.Error.Code() != kafka.ErrNoError:
		return p.unanswered(found.Error)
	default:
		return nil
	}
}

// CreateTopic returns nil if the topic exists afterwards.
func (p *Producer) CreateTopic(ctx context.Context, topic kafka.TopicSpecification, options ...kafka.CreateTopicsAdminOption) error {
	ctx, cancel := context.WithTimeout(ctx, accessTimeout)
	defer cancel()
	results, err := p.Admin.CreateTopics(ctx, []kafka.TopicSpecification{topic}, options...)
	if err != nil || len(results) != 1 {
		return p.unanswered(err)
	}
	switch failure := results[0].Error; failure.Code() {
	case kafka.ErrNoError, kafka.ErrTopicAlreadyExists:
		return nil
	case kafka.ErrTopicAuthorizationFailed:
		return missingPermission("Create", "topic", topic.Topic)
	default:
		return failure
	}
}

// MayCreate returns nil if the cluster would let the login create the topic. It creates nothing.
func (p *Producer) MayCreate(ctx context.Context, topic string) error {
	return p.CreateTopic(ctx, kafka.TopicSpecification{Topic: topic, NumPartitions: 1}, kafka.SetAdminValidateOnly(true))
}

// MayJoin returns nil if the login may consume in the group, and nothing shows that the group would refuse the properties. It does not join.
func (p *Producer) MayJoin(ctx context.Context, group string) error {
	ctx, cancel := context.WithTimeout(ctx, accessTimeout)
	defer cancel()
	result, err := p.Admin.DescribeConsumerGroups(ctx, []string{group}, kafka.SetAdminOptionIncludeAuthorizedOperations(true))
	if err != nil || len(result.ConsumerGroupDescriptions) != 1 {
		return p.unanswered(err)
	}
	switch found := result.ConsumerGroupDescriptions[0]; {
	case found.Error.Code() == kafka.ErrGroupAuthorizationFailed, lacks(found.AuthorizedOperations, kafka.ACLOperationRead):
		return missingPermission("Read", "group", group)
	case found.Error.Code() != kafka.ErrNoError && found.Error.Code() != kafka.ErrGroupIDNotFound:
		return p.unanswered(found.Error)
	default:
		return cmp.Or(p.session.values.fitMembers(found), p.session.values.fitCoordinator(p.brokerSettings(ctx, found.Coordinator.ID)))
	}
}

// lacks is false where the broker does not list what is allowed.
func lacks(allowed []kafka.ACLOperation, operation kafka.ACLOperation) bool {
	return len(allowed) > 0 && !slices.Contains(allowed, operation) && !slices.Contains(allowed, kafka.ACLOperationAll)
}

func missingPermission(operation, kind, name string) error {
	return fmt.Errorf("missing permission: this login lacks %[1]s on the %[2]s; grant it: kafka-acls.sh --add --allow-principal User:NAME --operation %[1]s --%[2]s %[3]q",
		operation, kind, name)
}

// unanswered prefers the reason for a failed connection to the timeout that follows from it.
func (p *Producer) unanswered(err error) error {
	if failures := p.session.latestFailures(); len(failures) > 0 {
		return failures[0]
	}
	return fmt.Errorf("the cluster gave no usable answer (%w); check its health", err)
}
