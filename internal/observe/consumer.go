package observe

import "time"

// Consumer is what the Kafka consumer last reported.
type Consumer struct {
	// Polled is when the poll loop last came round. It is zero while there is none, as when Kafka is awaited.
	Polled time.Time
	Paused bool
	// Partitions has those that are assigned, and whose offsets are known. It is replaced, never changed.
	Partitions []Partition
	// Trouble, if not nil, keeps the consumer from reading.
	Trouble *Trouble
	// Committing is when the first commit began that no successful one has followed, or zero.
	Committing time.Time
	// CommitTrouble is nil unless the last commit failed.
	CommitTrouble *Trouble
	ConsumerCounts
}

// ConsumerCounts outlast a consumer.
type ConsumerCounts struct {
	// Rebalances counts assignments and revocations.
	Rebalances int64
	// Expired counts the offsets that Kafka deleted before they were read.
	Expired int64
	// CommitFailures counts the commits that failed for some partition.
	CommitFailures int64
}

// Partition has a partition's offsets as of one moment.
type Partition struct {
	Topic  string
	Number int32
	// Start and End bound the log, and every record before Settled is done with.
	Start, Settled, End int64
	// Since is when Settled last moved, or was last at the end.
	Since time.Time
}

// Lag is the number of offsets that the log holds and that are not settled.
func (p Partition) Lag() int64 { return max(p.End-max(p.Settled, p.Start), 0) }

// Headroom is the number of offsets that Kafka can delete before it reaches one that is not settled.
func (p Partition) Headroom() int64 { return max(p.Settled-p.Start, 0) }

// Trouble is a cause, and what to do about it. Neither quotes a message.
type Trouble struct{ Reason, Remedy string }

// UpdateConsumer changes what is known of the consumer.
func (o *Observer) UpdateConsumer(change func(*Consumer)) {
	o.update(func(s *Snapshot) { change(&s.Consumer) })
}
