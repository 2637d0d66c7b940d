package filter

import "github.com/eventor-bridge/kafka-elastic-bridge/transform"

// Outline filters a message of which only a part is given, such as the table that a delete is from.
// It returns what the filters make of that part, and whether that is enough for one to drop the message.
func (c *Chain) Outline(msg transform.Message) (body string, dropped bool) {
	if c.first == nil {
		return msg.Body.Raw, false
	}
	r := c.runs.Get().(*run)
	defer c.runs.Put(r)
	r.begin(&Input{Message: msg}, Watcher{})
	r.outlined = true
	for l := c.first; l != nil; l = l.next {
		if matched, err := r.matches(l); err != nil || !matched {
			continue
		}
		switch f := l.filter.(type) {
		case *dropFilter:
			return "", true
		case *debeziumFilter:
			if metadata := f.metadataOf(r); metadata != "" {
				_ = r.doc.Replace(f.Metadata, metadata) // without it, less is known
			}
		case *convertFilter: // a default would be taken for the row's value
		default:
			r.saved.CopyFrom(&r.doc)
			if err := f.apply(r); err != nil || r.explosion != nil {
				r.doc.CopyFrom(&r.saved)
				r.explosion = nil
			}
		}
	}
	return r.doc.JSON(), false
}
