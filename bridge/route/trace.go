package route

type traceRule struct{}

// Traced reports whether items get trace ids.
func (c Config) Traced() bool { return false }

// trace sets the trace ids of the record's items.
func (w *routing) trace() {}
