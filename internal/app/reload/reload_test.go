package reload

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// rig runs jobs whose config is a word. Each has a password, from a secret mounted as Kubernetes does it.
type rig struct {
	t       *testing.T
	dir     string
	signals chan os.Signal
	ended   chan error
	stop    context.CancelFunc

	mu     sync.Mutex
	config string
	events []string
}

func newRig(t *testing.T, config string) *rig {
	r := &rig{t: t, dir: t.TempDir(), config: config, signals: make(chan os.Signal, 1), ended: make(chan error, 1)}
	r.mount("one")
	r.must(os.Symlink("..data/password", r.password()))
	var ctx context.Context
	ctx, r.stop = context.WithCancel(t.Context())
	go func() {
		r.ended <- Run(ctx, Options{
			Read: r.read, Build: r.build, Signals: r.signals, Logger: slog.New(slog.DiscardHandler),
			Done: r.done, Removed: func(name string) { r.note("removed " + name) },
		})
	}()
	return r
}

func (r *rig) password() string { return filepath.Join(r.dir, "password") }

func (r *rig) mount(password string) {
	version, err := os.MkdirTemp(r.dir, "..version")
	r.must(err)
	r.must(os.WriteFile(filepath.Join(version, "password"), []byte(password), 0o600))
	r.must(os.Symlink(version, filepath.Join(r.dir, "..next")))
	r.must(os.Rename(filepath.Join(r.dir, "..next"), filepath.Join(r.dir, "..data")))
}

func (r *rig) read() ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return []byte(r.config), nil
}

// build reads a word, or one for each name, as in "x=a y=b".
func (r *rig) build(text []byte, only string) (jobs []Job, _ error) {
	for entry := range strings.FieldsSeq(string(text)) {
		name, config, named := strings.Cut(entry, "=")
		if !named {
			name, config = "", entry
		}
		job, err := r.job(name, config)
		if err != nil {
			return nil, err
		}
		if only == "" || only == name {
			jobs = append(jobs, job)
		}
	}
	return jobs, nil
}

func (r *rig) job(name, config string) (Job, error) {
	password, err := os.ReadFile(r.password())
	if config == "invalid" {
		err = errors.New(config)
	}
	credentials := []string{r.password(), r.dir}
	if config == "open" {
		credentials, password = nil, []byte("none")
	}
	return Job{Name: name, Settings: []byte(config), Credentials: credentials, Run: func(ctx context.Context, started func()) error {
		switch r.note("run " + name + config + " " + string(password)); config {
		case "refused":
			return errors.New(config)
		case "halts":
			started()
			return errors.New(config)
		case "waits":
		default:
			started()
		}
		<-ctx.Done()
		r.note("drained" + name)
		return nil
	}}, err
}

func (r *rig) done(applied, current bool) {
	switch {
	case current:
		r.note("ok")
	case applied:
		r.note("outdated")
	default:
		r.note("failed")
	}
}

func (r *rig) note(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
}

func (r *rig) edit(config string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.config = config
}

func (r *rig) reload(config string) {
	r.edit(config)
	r.signals <- syscall.SIGHUP
}

// want checks all that happens in the next minute.
func (r *rig) want(events ...string) {
	r.t.Helper()
	time.Sleep(time.Minute + watchInterval/2)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.events, events) {
		r.t.Fatalf("got %q, want %q", r.events, events)
	}
	r.events = nil
}

// wantInAnyOrder is for jobs that run side by side.
func (r *rig) wantInAnyOrder(events ...string) {
	r.t.Helper()
	time.Sleep(time.Minute)
	synctest.Wait()
	r.mu.Lock()
	slices.Sort(r.events)
	r.mu.Unlock()
	r.want(slices.Sorted(slices.Values(events))...)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func TestSignalReplacesTheJobUnlessTheConfigIsBad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "a")
		r.want("run a one")
		r.reload("invalid")
		r.want("failed")
		r.reload("b")
		r.want("drained", "run b one", "ok")
		r.reload("waits")
		r.want("drained", "run waits one")
		r.reload("refused")
		r.want("drained", "run refused one", "failed", "run b one")
		r.stop()
		r.must(<-r.ended)
	})
}

func TestRotationKeepsTheConfigInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "a")
		r.want("run a one")
		r.edit("invalid")
		r.mount("one")
		r.want()
		r.mount("two")
		r.want("drained", "run a two", "ok")
		r.must(os.Remove(r.password()))
		r.want("failed")
		r.must(os.WriteFile(r.password(), []byte("three"), 0o600))
		r.want("drained", "run a three", "ok")
	})
}

func TestRotationDoesNotHideAConfigThatWasRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "a")
		r.want("run a one")
		r.reload("invalid")
		r.want("failed")
		r.mount("two")
		r.want("drained", "run a two", "outdated")
		r.reload("refused")
		r.want("drained", "run refused two", "failed", "run a two")
		r.mount("three")
		r.want("drained", "run a three", "outdated")
		r.reload("a")
		r.want("drained", "run a three", "ok")
	})
}

func TestErrorsThatEndTheRun(t *testing.T) {
	for _, configs := range [][]string{{"invalid"}, {"refused"}, {"a", "halts"}} {
		synctest.Test(t, func(t *testing.T) {
			r, last := newRig(t, configs[0]), configs[len(configs)-1]
			if synctest.Wait(); len(configs) > 1 {
				r.reload(last)
			}
			if err := <-r.ended; err == nil || err.Error() != last {
				t.Errorf("%q ended with %v", configs, err)
			}
		})
	}
}

func TestOnlyThePipelinesThatChangeAreReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "X=a Y=open")
		r.wantInAnyOrder("run Xa one", "run Yopen none")
		r.reload("Y=open X=a")
		r.want("ok")
		r.reload("X=b Y=open")
		r.want("drainedX", "run Xb one", "ok")
		r.mount("two")
		r.want("drainedX", "run Xb two", "ok")
		r.reload("X=invalid Y=c")
		r.want("failed")
		r.reload("X=refused Y=c")
		r.wantInAnyOrder("drainedX", "run Xrefused two", "failed", "run Xb two", "drainedY", "run Yc two")
		r.reload("Y=c Z=a")
		r.wantInAnyOrder("drainedX", "removed X", "run Za two", "ok")
		r.stop()
		r.must(<-r.ended)
	})
}

func TestAHaltedPipelineWaitsForAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "X=halts Y=a")
		r.wantInAnyOrder("run Xhalts one", "run Ya one")
		r.reload("X=halts Y=a")
		r.wantInAnyOrder("run Xhalts one", "ok")
		r.reload("X=halts Y=a Z=refused")
		r.wantInAnyOrder("run Xhalts one", "run Zrefused one", "failed")
		r.reload("X=a Y=a Z=halts")
		r.wantInAnyOrder("run Xa one", "run Zhalts one", "ok")
		r.stop()
		if err := <-r.ended; err == nil || err.Error() != "pipeline Z: halts" {
			t.Errorf("ended with %v", err)
		}

		if err := <-newRig(t, "X=halts Y=refused").ended; err == nil || err.Error() != "pipeline X: halts\npipeline Y: refused" {
			t.Errorf("with no pipeline left, ended with %v", err)
		}
	})
}

func TestFilesThatChangeInTurnAreReportedTogether(t *testing.T) {
	paths := []string{filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")}
	write := func(path, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(paths[0], "old")
	write(paths[1], "old")
	w := newWatch(paths)
	for _, path := range paths {
		write(path, "new")
		if early := w.changed(); early != nil {
			t.Fatalf("%q reported while files were changing", early)
		}
	}
	if changed := w.changed(); !slices.Equal(changed, paths) {
		t.Errorf("got %q, want %q", changed, paths)
	}
}
