package flow

const minRequestBytes = 64 << 10

// window is how much is sent at once. It shrinks with the share of items refused under pressure,
// and grows back, size before concurrency, while none are.
type window struct {
	bytes, maxBytes     int
	senders, maxSenders int
	// failures counts the writes in a row that were refused whole.
	failures int
}

func newWindow(bytes, senders int) window {
	return window{bytes: bytes, maxBytes: bytes, senders: senders, maxSenders: senders}
}

// adjust takes the result of a write, and returns the number of writes in a row that were refused whole.
func (w *window) adjust(refused, sent int) int {
	switch {
	case refused > 0:
		w.bytes = max(w.bytes-w.bytes/2*refused/sent, min(minRequestBytes, w.maxBytes))
		if refused*10 >= sent {
			w.senders = max(w.senders-1, 1)
		}
	case w.bytes < w.maxBytes:
		w.bytes = min(w.bytes*2, w.maxBytes)
	default:
		w.senders = min(w.senders+1, w.maxSenders)
	}
	if w.failures++; refused < sent {
		w.failures = 0
	}
	return w.failures
}

func (w *window) isOpen() bool { return w.bytes == w.maxBytes && w.senders == w.maxSenders }
