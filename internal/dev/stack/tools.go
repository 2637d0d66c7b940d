package stack

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

// Tool fetches a program with which tests check the files in deploy, and returns its path.
type Tool func(context.Context) (string, error)

// Helm is a Tool.
func Helm(ctx context.Context) (string, error) {
	prefix, err := fetch.Conda(ctx, "kubernetes-helm", "4.2.0")
	return filepath.Join(prefix, "bin", "helm"), err
}

// Compose is a Tool.
func Compose(ctx context.Context) (string, error) {
	prefix, err := fetch.Conda(ctx, "docker-compose", "5.5.1")
	return filepath.Join(prefix, "bin", "docker-compose"), err
}

// Promtool is a Tool. Only Debian has it to fetch, so one on the PATH comes first.
func Promtool(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("promtool"); err == nil {
		return path, nil
	}
	root, err := fetch.Debian(ctx, "promtool", "prometheus")
	return filepath.Join(root, "usr", "bin", "promtool"), err
}

// Browser returns the path of a Chromium, and the variables that it needs. One on the PATH comes first, as with Promtool.
func Browser(ctx context.Context) (path string, env []string, err error) {
	if path, err := exec.LookPath("chromium"); err == nil {
		return path, nil, nil
	}
	root, err := fetch.Debian(ctx, "chromium", "chromium-headless-shell", "chromium-common", "fonts-dejavu-core")
	if err != nil {
		return "", nil, err
	}
	// The libraries and fonts that came with it are not where the system looks.
	libraries, _ := filepath.Glob(filepath.Join(root, "usr", "lib", "*-linux-gnu", "pulseaudio"))
	for _, lib := range []string{"lib", "usr/lib"} {
		found, _ := filepath.Glob(filepath.Join(root, lib, "*-linux-gnu"))
		libraries = append(libraries, found...)
	}
	fonts := filepath.Join(root, "fonts.conf")
	if _, err = os.Stat(fonts); err != nil {
		err = os.WriteFile(fonts, fmt.Appendf(nil, "<fontconfig><dir>%s/usr/share/fonts</dir></fontconfig>", html.EscapeString(root)), 0o644)
	}
	env = []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":"), "FONTCONFIG_FILE=" + fonts}
	return filepath.Join(root, "usr", "lib", "chromium", "chromium-headless-shell"), env, err
}

// FetchAll fetches whatever a test may ask for on the named engines, so that none fails late for want of it.
func FetchAll(ctx context.Context, engines []string) error {
	if _, _, err := Browser(ctx); err != nil {
		return err
	}
	needs := []func(context.Context) (string, error){installedJava, Promtool, Helm, Compose, postgresPrefix, kafkaJars, connectJars, debeziumJars, apicurioJars}
	for _, name := range append([]string{DefaultEngine}, engines...) {
		release, err := distributionNamed(name)
		if err != nil {
			return err
		}
		needs = append(needs, release.java, release.home)
	}
	for _, need := range needs {
		if _, err := need(ctx); err != nil {
			return err
		}
	}
	return nil
}
