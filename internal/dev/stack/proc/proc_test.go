package proc_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/proc"
)

// TestGrandchildrenDieWithTheParent runs itself again as the parent, and kills that.
func TestGrandchildrenDieWithTheParent(t *testing.T) {
	const logVariable = "KEBRIDGE_TEST_PARENT_LOG"
	if log := os.Getenv(logVariable); log != "" {
		child := exec.Command("sh", "-c", "sleep 120 & echo started; wait")
		child.Stdout = os.Stdout
		p, err := proc.Start(child, log)
		if err != nil {
			t.Fatal(err)
		}
		os.Stdout.WriteString("watched\n")
		<-p.Done()
		return
	}

	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), logVariable+"="+filepath.Join(t.TempDir(), "log"))
	parent.Stdout = writer
	if err := errors.Join(parent.Start(), writer.Close(), reader.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(reader)
	for range 2 {
		if _, err := lines.ReadString('\n'); err != nil {
			t.Error(err)
		}
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	// The pipe ends only when the last process that holds it has ended.
	if _, err := io.ReadAll(lines); err != nil {
		t.Errorf("a descendant outlived the parent: %v", err)
	}
}

func TestAwaitShowsTheLogOfAProcessThatEnded(t *testing.T) {
	p, err := proc.Start(exec.Command("sh", "-c", "echo port in use; exit 7"), filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	err = p.Await(t.Context(), func() error { return errors.New("not ready") })
	if err == nil || !strings.Contains(err.Error(), "port in use") || !strings.Contains(err.Error(), "exit status 7") {
		t.Errorf("got %v", err)
	}
}
