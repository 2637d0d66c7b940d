package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

const module = "github.com/eventor-bridge/kafka-elastic-bridge"

// installScene is for the tests that build the project as a user does, which takes minutes on a cold cache.
// It returns the checkout, and a folder outside it.
func installScene(t *testing.T) (s *scene, checkout, home string) {
	t.Helper()
	if os.Getenv("KEBRIDGE_TEST_INSTALL") == "" {
		t.Skip("`make test-install` runs this")
	}
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	return newScene(t, 1), checkout, t.TempDir()
}

// shell runs a script in dir, with args as $1 and so on, and returns its output.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Dir = dir
	return succeed(t, cmd)
}

// runInstalled runs a binary in dir, where it finds its config by default, until the topic is read.
func (s *scene) runInstalled(dir, binary string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(s.config()), 0o600); err != nil {
		s.t.Fatal(err)
	}
	cmd := exec.Command(filepath.Join(dir, binary), "run")
	cmd.Dir = dir
	bridge := stacktest.Start(s.t, cmd)
	s.topic.WaitCommitted(s.group)
	if code := bridge.Terminate(); code != 0 {
		s.t.Fatalf("exit code %d", code)
	}
}

func TestInstallFromTheArchive(t *testing.T) {
	s, checkout, home := installScene(t)
	shell(t, checkout, `make dist DIST="$1" VERSION=v1.2.3`, home)
	name := fmt.Sprintf("kebridge-v1.2.3-%s-%s", runtime.GOOS, runtime.GOARCH)
	shell(t, home, `sha256sum --check kebridge-v1.2.3.sha256; tar -xzf "$1.tar.gz"`, name)

	dir := filepath.Join(home, name)
	if version := shell(t, dir, "./kebridge version"); !strings.HasPrefix(version, "kebridge v1.2.3 ") {
		t.Errorf("version: %s", version)
	}
	shell(t, dir, `./kebridge validate --config config.json.example
		./kebridge schema | cmp - config.schema.json
		grep -q 'Apache License' LICENSE
		grep -q 'Magnus Edenhill' THIRD-PARTY-LICENSES`)
	s.topic.ProduceValues(numbered(0, 10)...)
	s.runInstalled(dir, "kebridge")
	s.wantCounts(10, 0)
}

func TestInstallFromAGitURL(t *testing.T) {
	s, checkout, home := installScene(t)
	// A repository of its own holds the checkout as it is now, less what git ignores.
	shell(t, home, `git init --quiet --bare origin.git
		snapshot=(git --git-dir="$PWD/origin.git" --work-tree="$1" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false)
		"${snapshot[@]}" add --all
		"${snapshot[@]}" commit --quiet --message snapshot
		git clone --quiet "file://$PWD/origin.git" kebridge
		make -C kebridge install PREFIX="$PWD"
		rm -rf kebridge`, checkout)
	s.topic.ProduceValues(numbered(0, 10)...)
	s.runInstalled(home, "bin/kebridge")
	s.wantCounts(10, 0)
}

func TestInstallAnIndexerAsASeparateModule(t *testing.T) {
	s, checkout, home := installScene(t)
	shell(t, home, `cp "$1/examples/custom-indexer/main.go" .
		go mod init example.com/orders
		go mod edit -replace "$2=$1"
		go mod tidy
		go build -trimpath`, checkout, module)
	large := stacktest.NamedIndex(t, s.index.Engine, "large-orders")
	s.topic.ProduceValues(`{"lines":[{"quantity":2,"cents":150}]}`, `{"lines":[{"quantity":3,"cents":50000}]}`)
	s.runInstalled(home, "orders")
	s.wantCounts(2, 0)
	if total := onlyDocument(t, large).Get("totalCents").Int(); total != 150_000 {
		t.Errorf("the large order has a total of %d", total)
	}
}
