// Package fetch downloads the tests' servers and tools with Maven, micromamba and apt, and caches them.
package fetch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const dependencyPlugin = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1"

// Tool returns the path of a prerequisite, or an error that says how to get it.
func Tool(name, howToGet string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is not installed: %s", name, howToGet)
	}
	return path, nil
}

// Jars returns a folder with the given artifacts (group:artifact:version) and their dependencies.
func Jars(ctx context.Context, name string, artifacts ...string) (string, error) {
	var dependencies strings.Builder
	for _, artifact := range artifacts {
		id := strings.Split(artifact, ":")
		fmt.Fprintf(&dependencies, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>",
			id[0], id[1], id[2])
	}
	return cached(name, func(dir string) error {
		return maven(ctx, dir, dependencies.String(), "copy-dependencies", "-DincludeScope=runtime")
	})
}

// Zip returns a folder with an unpacked Maven artifact (group:artifact:version).
func Zip(ctx context.Context, name, artifact string) (string, error) {
	return cached(name, func(dir string) error {
		return maven(ctx, dir, "", "unpack", "-Dartifact="+artifact+":zip")
	})
}

// Tarball is Zip for a .tar.gz file, which is published under a classifier.
func Tarball(ctx context.Context, name, artifact, classifier string) (string, error) {
	return cached(name, func(dir string) error {
		return maven(ctx, dir, "", "unpack", "-Dartifact="+artifact+":tar.gz:"+classifier)
	})
}

// Conda returns the prefix of one conda-forge package, without its dependencies.
func Conda(ctx context.Context, name, version string) (string, error) {
	return conda(ctx, name, version, "--no-deps")
}

// CondaWithDependencies is Conda for a program that needs other packages to run.
func CondaWithDependencies(ctx context.Context, name, version string) (string, error) {
	return conda(ctx, name, version)
}

func conda(ctx context.Context, name, version string, options ...string) (string, error) {
	dir, err := cached(name+"-"+version, func(dir string) error {
		micromamba, err := Tool("micromamba", "see https://mamba.readthedocs.io; only Kafka and the engine es8 run without it")
		if err != nil {
			return err
		}
		create := []string{"create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", filepath.Join(dir, "env")}
		return Run(exec.CommandContext(ctx, micromamba, slices.Concat(create, options, []string{name + "=" + version})...))
	})
	return filepath.Join(dir, "env"), err
}

// Run runs cmd quietly, and puts its output into the error if it fails.
func Run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, out)
	}
	return nil
}

func maven(ctx context.Context, dir, dependencies, goal, option string) error {
	mvn, err := Tool("mvn", "install Maven (apt install maven, brew install maven)")
	if err != nil {
		return err
	}
	pom := filepath.Join(dir, "pom.xml")
	project := "<project><modelVersion>4.0.0</modelVersion><groupId>kebridge</groupId><artifactId>servers</artifactId>" +
		"<version>0</version><dependencies>" + dependencies + "</dependencies></project>"
	if err := os.WriteFile(pom, []byte(project), 0o600); err != nil {
		return err
	}
	// Maven's local repository is not safe for two writers.
	unlock, err := Lock(filepath.Join(filepath.Dir(dir), "maven"))
	if err != nil {
		return err
	}
	defer unlock()
	return Run(exec.CommandContext(ctx, mvn, "--batch-mode", "--quiet", "--file", pom,
		dependencyPlugin+":"+goal, option, "-DoutputDirectory="+dir))
}

// cached returns the cache's folder of that name, which fill completes on first use.
func cached(name string, fill func(dir string) error) (string, error) {
	root, err := cacheRoot()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, name)
	unlock, err := Lock(dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	fmt.Fprintf(os.Stderr, "fetching %s into %s\n", name, root)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("fetch %s: %w", name, err)
	}
	// The archives keep their config private, and the user who runs an engine may be another.
	if err := Run(exec.Command("chmod", "-R", "a+rX", dir)); err != nil {
		return "", err
	}
	return dir, os.WriteFile(complete, nil, 0o600)
}

func cacheRoot() (string, error) {
	if os.Geteuid() == 0 {
		// The engines then run as nobody, who cannot enter root's home.
		return "/var/cache/kebridge", nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "kebridge"), err
}

// Lock waits until no other process is working on path, and creates its parent folder.
func Lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path + ".lock")
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		unlock()
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return unlock, nil
}
