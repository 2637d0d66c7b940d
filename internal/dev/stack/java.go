package stack

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

const (
	minimumJava = 17
	installJava = "install a JDK 17 or later (apt install openjdk-17-jdk-headless, brew install openjdk)"
	// simpleLogger is the artifact through which a javaCommand logs.
	simpleLogger = "org.slf4j:slf4j-simple:1.7.36"
)

var (
	javaHomeProperty    = regexp.MustCompile(`java\.home = (.+)`)
	javaVersionProperty = regexp.MustCompile(`java\.specification\.version = (\d+)`)
)

// installedJava returns the home of the java on the path.
func installedJava(ctx context.Context) (string, error) {
	java, err := fetch.Tool("java", installJava)
	if err != nil {
		return "", err
	}
	out, err := exec.CommandContext(ctx, java, "-XshowSettings:properties", "-version").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s does not run (%w): %s", java, err, installJava)
	}
	home, version := javaHomeProperty.FindSubmatch(out), javaVersionProperty.FindSubmatch(out)
	if home == nil || version == nil {
		return "", fmt.Errorf("%s does not tell its version: %s", java, installJava)
	}
	if major, _ := strconv.Atoi(string(version[1])); major < minimumJava {
		return "", fmt.Errorf("%s is too old: %s", java, installJava)
	}
	return string(home[1]), nil
}

// pinnedJava returns the home of a JDK 21: the newer engines need it, and the older ones fail from 24 on.
func pinnedJava(ctx context.Context) (string, error) {
	prefix, err := fetch.Conda(ctx, "openjdk", "21")
	return filepath.Join(prefix, "lib", "jvm"), err
}

// javaCommand runs a main class from a folder of jars. It logs warnings and errors.
func javaCommand(home, jars string, sustained bool, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(home, "bin", "java"), slices.Concat(jvmFlags("512m", sustained),
		[]string{"-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(jars, "*")}, args)...)
}

func jvmFlags(heap string, sustained bool) []string {
	flags := []string{"-Xms" + heap, "-Xmx" + heap, "-XX:-UsePerfData"}
	if !sustained {
		flags = append(flags, "-XX:TieredStopAtLevel=1")
	}
	return flags
}
