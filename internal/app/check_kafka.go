package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/broker"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/kafkaread"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/kafka"
)

func (a *App) checkKafka(ctx context.Context) []Finding {
	source, deadLetters := &a.config.file.Source, a.config.file.Sink.DeadLetter.Topic
	if a.config.file.Sink.OnReject == onRejectHalt {
		deadLetters = ""
	}
	written := []string{deadLetters, string(source.StatusTopic)}
	if source.LoggingEvents.SendInformation {
		written = append(written, source.LoggingEvents.Topic)
	}
	written = slices.DeleteFunc(written, func(topic string) bool { return topic == "" })
	if !a.readsTopics && len(written) == 0 {
		return nil
	}
	admin, err := broker.NewAdmin(source.Properties, a.opts.Logger)
	if err != nil {
		return []Finding{finding("kafka", "", err)}
	}
	defer admin.Close()
	metadata, err := admin.Ping(ctx)
	if err != nil {
		return []Finding{finding("kafka", "", err)}
	}
	findings := []Finding{{Subject: "kafka", Status: StatusOK, Detail: fmt.Sprintf("%s answers; brokers in the cluster: %d", source.Properties.Brokers(), len(metadata.Brokers))}}
	for _, failure := range broker.Unreachable(ctx, metadata) {
		findings = append(findings, finding("kafka", "", failure))
	}
	if a.readsTopics {
		visible := slices.Sorted(maps.Keys(metadata.Topics))
		visible = slices.DeleteFunc(visible, func(topic string) bool { return slices.Contains(a.ownTopics(), topic) })
		findings = append(findings, inParallel(source.Topics, func(entry string) Finding { return checkTopic(ctx, admin, entry, visible) })...)
		findings = append(findings, finding("group "+a.config.group(), "may be joined", a.checkGroup(ctx, admin)))
	}
	return append(findings, inParallel(written, func(topic string) Finding { return checkOwnTopic(ctx, admin, topic) })...)
}

func (a *App) checkGroup(ctx context.Context, admin *broker.Producer) error {
	reset, _ := a.config.file.Source.Properties.Get("auto.offset.reset")
	if err := admin.MayJoin(ctx, a.config.group()); err != nil || !strings.EqualFold(reset, "error") {
		return err
	}
	reader, err := a.newReader()
	if err != nil {
		return err
	}
	defer reader.Close()
	partitions, err := reader.Partitions(ctx)
	for _, p := range partitions {
		if p.Committed < 0 {
			return kafkaread.ErrNoCommit(p.ID)
		}
	}
	return err
}

// checkTopic checks an entry of sourceConfig.topics.
func checkTopic(ctx context.Context, admin *broker.Producer, entry string, visible []string) Finding {
	subject := "topic " + entry
	if !broker.IsPattern(entry) {
		err := admin.MayRead(ctx, entry)
		if errors.Is(err, broker.ErrNoTopic) {
			err = fmt.Errorf("%w; create it, or correct sourceConfig.topics%s", err, nearTopic(entry, visible))
		}
		return finding(subject, "may be read", err)
	}
	pattern := kafka.Config{Topics: []string{entry}}
	matches := slices.DeleteFunc(slices.Clone(visible), func(topic string) bool { return !pattern.Reads(topic) })
	if len(matches) == 0 {
		return Finding{Subject: subject, Status: StatusWarning, Detail: "matches no topic that this login may see; check the pattern and the ACLs, unless the topics come later"}
	}
	refusals := inParallel(matches, func(topic string) error { return admin.MayRead(ctx, topic) })
	return finding(subject, fmt.Sprintf("may be read; matching topics: %d", len(matches)), cmp.Or(refusals...))
}

func nearTopic(name string, visible []string) string {
	visible = slices.DeleteFunc(slices.Clone(visible), func(topic string) bool { return strings.HasPrefix(topic, "__") })
	if len(visible) == 0 {
		return ""
	}
	return " (" + conf.Suggest(name, visible) + ")"
}

// checkOwnTopic checks a topic that the bridge writes to.
func checkOwnTopic(ctx context.Context, admin *broker.Producer, topic string) Finding {
	err := admin.MayWrite(ctx, topic)
	if !errors.Is(err, broker.ErrNoTopic) {
		return finding("topic "+topic, "may be written", err)
	}
	if err := admin.MayCreate(ctx, topic); err != nil {
		return finding("topic "+topic, "", fmt.Errorf("does not exist, and the bridge cannot create it (%w); create it yourself", err))
	}
	return Finding{Subject: "topic " + topic, Status: StatusWarning, Detail: "does not exist yet, and will be created; check that this login may then write to it"}
}
