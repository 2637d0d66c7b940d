package cli

import (
	"os"
	"runtime/debug"
)

// tuneRuntime trades a little memory for fewer collections, unless the user has chosen.
func tuneRuntime() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(100)
	}
}
