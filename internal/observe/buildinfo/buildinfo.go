// Package buildinfo says which build is running.
package buildinfo

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const module = "github.com/eventor-bridge/kafka-elastic-bridge"

// version is set by the linker in a release build.
var version string

// Info names the versions in this binary.
type Info struct {
	Version    string `json:"version"`
	Go         string `json:"go"`
	Librdkafka string `json:"librdkafka"`
}

// Read works in an embedder's binary too.
func Read() Info {
	var recorded string
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == module {
				recorded = m.Version
			}
		}
	}
	_, librdkafka := kafka.LibraryVersion()
	return Info{Version: cmp.Or(version, recorded, "(devel)"), Go: runtime.Version(), Librdkafka: librdkafka}
}
