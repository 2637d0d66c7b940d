package stack

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

// MainPackage is the product's binary, for Build.
const MainPackage = "cmd/kebridge"

// Build builds a main package, given from the module's root, and returns the binary's path.
// The binary has the race detector if the caller has. It stays below bin, so that Go links it
// again only after a change.
func Build(pkg string) (string, error) {
	info, ok := debug.ReadBuildInfo()
	return build(pkg, ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// BuildPlain is Build without the race detector, for a binary whose memory is measured.
func BuildPlain(pkg string) (string, error) { return build(pkg, false) }

func build(pkg string, race bool) (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("find the module's root: %w", err)
	}
	root := strings.TrimSpace(string(out))
	variant, args := "plain", []string{"build", "-buildvcs=false"}
	if race {
		variant, args = "race", append(args, "-race")
	}
	binary := filepath.Join(root, "bin", variant, filepath.Base(pkg))
	// The test binaries of several packages ask at once.
	unlock, err := fetch.Lock(binary)
	if err != nil {
		return "", err
	}
	defer unlock()
	cmd := exec.Command("go", append(args, "-o", binary, "./"+pkg)...)
	cmd.Dir = root
	return binary, fetch.Run(cmd)
}
