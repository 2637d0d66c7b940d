package fetch

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Debian returns a folder in which Debian packages are unpacked, with those of their dependencies
// that the machine lacks. It installs nothing, so it needs no root and starts no service.
func Debian(ctx context.Context, name string, packages ...string) (string, error) {
	return cached(name, func(dir string) error {
		apt, err := Tool("apt-get", "on a system other than Debian, put "+name+" on the PATH")
		if err != nil {
			return err
		}
		state := filepath.Join(dir, "apt")
		defer os.RemoveAll(state)
		if err := os.MkdirAll(filepath.Join(state, "archives"), 0o755); err != nil {
			return err
		}
		options := []string{"--quiet", "--yes", "-o", "Dir::State::Lists=" + state, "-o", "Dir::Cache=" + state, "-o", "Debug::NoLocking=true"}
		download := append([]string{"install", "--download-only", "--reinstall", "--no-install-recommends"}, packages...)
		for _, command := range [][]string{{"update"}, download} {
			if err := Run(exec.CommandContext(ctx, apt, slices.Concat(options, command)...)); err != nil {
				return err
			}
		}
		archives, err := filepath.Glob(filepath.Join(state, "archives", "*.deb"))
		for _, archive := range archives {
			if err := Run(exec.CommandContext(ctx, "dpkg-deb", "--extract", archive, dir)); err != nil {
				return err
			}
		}
		return err
	})
}
