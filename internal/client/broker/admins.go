package broker

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"sync"
)

// Admins lends one admin client to all pipelines that reach a cluster in the same way, since each
// client has threads of its own that wake many times a second. It is safe for concurrent use.
type Admins struct {
	log *slog.Logger

	mu   sync.Mutex
	lent map[string]*lentAdmin
}

type lentAdmin struct {
	*Producer
	borrowers int
}

// NewAdmins returns a lender whose clients write to log.
func NewAdmins(log *slog.Logger) *Admins { return &Admins{log: log, lent: make(map[string]*lentAdmin)} }

// Borrow is NewAdmin, with a function to call in place of Close.
func (a *Admins) Borrow(props Properties) (_ *Producer, giveBack func(), _ error) {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", props.settings().native("P"))
	for _, name := range awsProperties() {
		fmt.Fprintf(sum, "%q", props.settings()[name])
	}
	for _, path := range props.Files() { // a client from before a rotation has the old certificate
		if info, err := os.Stat(path); err == nil {
			fmt.Fprint(sum, info.ModTime(), info.Size())
		}
	}
	key := string(sum.Sum(nil))

	a.mu.Lock()
	defer a.mu.Unlock()
	admin := a.lent[key]
	if admin == nil {
		client, err := NewAdmin(props, a.log)
		if err != nil {
			return nil, nil, err
		}
		admin = &lentAdmin{Producer: client}
		a.lent[key] = admin
	}
	admin.borrowers++
	return admin.Producer, func() {
		a.mu.Lock()
		admin.borrowers--
		last := admin.borrowers == 0
		if last {
			delete(a.lent, key)
		}
		a.mu.Unlock()
		if last {
			admin.Close()
		}
	}, nil
}
