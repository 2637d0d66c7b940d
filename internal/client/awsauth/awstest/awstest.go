// Package awstest keeps tests away from AWS.
package awstest

import (
	"os"
	"strings"
	"testing"
)

// Isolate hides the machine's AWS settings from the test and its child processes, and turns the
// SDK's metadata look-ups off.
func Isolate(t testing.TB) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
}
