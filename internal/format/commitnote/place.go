package commitnote

import "fmt"

// Place is where a commit is made or found. Old brokers have no ids.
type Place struct {
	Cluster, Topic, TopicID string
	Offset                  int64
}

// Origin returns the place as a note holds it. Of a cluster's id it keeps enough to tell clusters apart.
func (p Place) Origin() string { return fmt.Sprintf("%.64s/%s@%d", p.Cluster, p.Topic, p.Offset) }

// Kin is how the topic that a note was written for relates to the one where it is found.
type Kin int

const (
	// Same is also the answer when there are no ids to compare.
	Same Kin = iota
	// Recreated is a topic that has taken the name of the note's. The offset means nothing in it.
	Recreated
	// Mirrored is a copy of the note's topic. The offset is right for it, and the note's own offsets are not.
	Mirrored
)

// KinTo tells a commit that a bridge made just after its topic was recreated from one that someone has
// copied: only the first is still where it was made. A note without an origin is taken for the first, which loses nothing.
func (n Note) KinTo(found Place) Kin {
	switch {
	case n.TopicID == "" || found.TopicID == "" || n.TopicID == found.TopicID:
		return Same
	case n.Origin == "" || n.Origin == found.Origin():
		return Recreated
	default:
		return Mirrored
	}
}
