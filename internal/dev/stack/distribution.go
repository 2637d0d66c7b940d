package stack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

// DefaultEngine needs nothing but Java and Maven.
const DefaultEngine = "es8"

const (
	elasticsearch = "elasticsearch"
	opensearch    = "opensearch"
)

// distribution is one release of an engine. Its product also names its scripts and config file.
type distribution struct {
	product, version string
	java             func(context.Context) (home string, err error)
}

func distributionNamed(name string) (distribution, error) {
	switch name {
	case "es7":
		return distribution{elasticsearch, "7.17.29", pinnedJava}, nil
	case "es8":
		return distribution{elasticsearch, "8.19.7", installedJava}, nil
	case "es9":
		return distribution{elasticsearch, "9.1.0", pinnedJava}, nil
	case "os2":
		return distribution{opensearch, "2.19.1", pinnedJava}, nil
	case "os3":
		return distribution{opensearch, "3.5.0", pinnedJava}, nil
	}
	return distribution{}, fmt.Errorf("unknown engine %q: use es7, es8, es9, os2 or os3", name)
}

// home fetches the release and returns the folder that holds bin and config.
func (d distribution) home(ctx context.Context) (string, error) {
	if d.product == opensearch {
		prefix, err := fetch.Conda(ctx, opensearch, d.version)
		if err != nil {
			return "", err
		}
		// The package lacks this folder, and the engine's user may not be allowed to create it.
		home := filepath.Join(prefix, "libexec", opensearch)
		return home, os.MkdirAll(filepath.Join(home, "plugins"), 0o755)
	}
	name := elasticsearch + "-" + d.version
	dir, err := fetch.Zip(ctx, name, "org.elasticsearch.distribution.integ-test-zip:elasticsearch:"+d.version)
	return filepath.Join(dir, name), err
}

// variable returns the name under which the product's scripts read a setting from the environment.
func (d distribution) variable(name string) string {
	if d.product == opensearch {
		return "OPENSEARCH_" + name
	}
	return "ES_" + name
}
