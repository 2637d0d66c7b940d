package monitor

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const module = "github.com/eventor-bridge/kafka-elastic-bridge"

// version is set by the linker in a release build.
var version string

// Build names the versions in this binary.
type Build struct {
	Version    string `json:"version"`
	Go         string `json:"go"`
	Librdkafka string `json:"librdkafka"`
}

// ReadBuild works in an embedder's binary too.
func ReadBuild() Build {
	var recorded string
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == module {
				recorded = m.Version
			}
		}
	}
	_, librdkafka := kafka.LibraryVersion()
	return Build{Version: cmp.Or(version, recorded, "(devel)"), Go: runtime.Version(), Librdkafka: librdkafka}
}
