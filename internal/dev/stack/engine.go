package stack

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

// EngineOptions adjusts an engine. The zero value suits most tests.
type EngineOptions struct {
	// Heap is the JVM's heap size, "1g" if empty.
	Heap string
	// Settings adds to or overrides the node's settings.
	Settings map[string]string
	// Files are written into the config folder, the only place where an engine may read certificates.
	Files map[string][]byte
	// Password turns X-Pack security on, as the password of the user "elastic". Elasticsearch only.
	Password string
	// Client waits for the start. Set it when Settings turns on TLS.
	Client *http.Client
	// Sustained keeps the JVM's optimising compiler: a slower start, and faster under long load.
	Sustained bool
}

// Engine is one Elasticsearch or OpenSearch node.
type Engine struct {
	Server
	// URL has no credentials and no final slash.
	URL string
	// Version is the product and its release.
	Version string

	release        distribution
	home, javaHome string
	options        EngineOptions
}

// StartEngine fetches and starts es7, es8, es9, os2 or os3, and returns when it accepts writes.
func StartEngine(ctx context.Context, name string, options EngineOptions) (*Engine, error) {
	release, err := distributionNamed(name)
	if err != nil {
		return nil, err
	}
	if options.Password != "" && release.product != elasticsearch {
		return nil, fmt.Errorf("%s has no security plugin: use Elasticsearch, or put a proxy in front", name)
	}
	e := &Engine{Server: Server{Name: name}, Version: release.product + " " + release.version, release: release, options: options}
	if e.javaHome, err = release.java(ctx); err != nil {
		return nil, err
	}
	if e.home, err = release.home(ctx); err != nil {
		return nil, err
	}
	e.command = func() *exec.Cmd { return e.script(release.product) }
	e.ready = e.answers
	if err := e.launch(ctx, e.prepare); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Engine) prepare() error {
	if err := e.copyConfig(); err != nil {
		return err
	}
	if err := e.writeNodeSettings(); err != nil {
		return err
	}
	for _, dir := range []string{"data", "logs", "tmp"} {
		if err := os.Mkdir(filepath.Join(e.Dir, dir), 0o700); err != nil {
			return err
		}
	}
	if err := e.handOverDir(); err != nil {
		return err
	}
	if e.options.Password == "" {
		return nil
	}
	add := e.script("elasticsearch-keystore", "add", "--stdin", "--force", "bootstrap.password")
	add.Stdin = strings.NewReader(e.options.Password + "\n")
	return fetch.Run(add)
}

func (e *Engine) configPath(name string) string { return filepath.Join(e.Dir, "config", name) }

// logsIntoHome matches the JVM options that write into the installation, which is shared and may be read-only.
var logsIntoHome = regexp.MustCompile(`(?m)^.*(-Xlog|HeapDump|ErrorFile).*$`)

func (e *Engine) copyConfig() error {
	stock := os.DirFS(filepath.Join(e.home, "config"))
	if err := os.CopyFS(e.configPath(""), stock); err != nil {
		return err
	}
	jvmOptions, err := fs.ReadFile(stock, "jvm.options")
	if err != nil {
		return err
	}
	files := map[string][]byte{"jvm.options": logsIntoHome.ReplaceAll(jvmOptions, nil)}
	maps.Copy(files, e.options.Files)
	for name, content := range files {
		if err := os.WriteFile(e.configPath(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) writeNodeSettings() error {
	settings := map[string]string{
		"cluster.name": "kebridge-" + e.Name,
		"network.host": loopback,
		"path.data":    filepath.Join(e.Dir, "data"),
		"path.logs":    filepath.Join(e.Dir, "logs"),
		"cluster.routing.allocation.disk.threshold_enabled": "false",
	}
	if e.options.Settings[seedHosts] == "" {
		settings["discovery.type"] = "single-node"
	}
	for _, key := range []string{"http.port", "transport.port"} {
		addr, err := FreeAddr()
		if err != nil {
			return err
		}
		settings[key] = strings.TrimPrefix(addr, loopback+":")
	}
	if e.release.product == elasticsearch {
		settings["xpack.security.enabled"] = strconv.FormatBool(e.options.Password != "")
	}
	scheme := "http://"
	if e.options.Settings["xpack.security.http.ssl.enabled"] == "true" {
		scheme = "https://"
	}
	e.URL = scheme + net.JoinHostPort(loopback, settings["http.port"])
	return writeSettings(e.configPath(e.release.product+".yml"), ": ", settings, e.options.Settings)
}

// script returns a command for one of the engine's own scripts.
func (e *Engine) script(name string, args ...string) *exec.Cmd {
	cmd := e.unprivileged(filepath.Join(e.home, "bin", name), args...)
	flags := append(jvmFlags(cmp.Or(e.options.Heap, "1g"), e.options.Sustained), "-XX:-AlwaysPreTouch")
	cmd.Env = append(cmd.Env,
		e.release.variable("JAVA_HOME=")+e.javaHome,
		e.release.variable("JAVA_OPTS=")+strings.Join(flags, " "),
		e.release.variable("PATH_CONF=")+e.configPath(""),
		e.release.variable("TMPDIR=")+filepath.Join(e.Dir, "tmp"),
	)
	return cmd
}

func (e *Engine) answers(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.URL+"/_cluster/health?wait_for_status=yellow&timeout=1s", nil)
	if err != nil {
		return err
	}
	if e.options.Password != "" {
		request.SetBasicAuth("elastic", e.options.Password)
	}
	response, err := cmp.Or(e.options.Client, http.DefaultClient).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("cluster health: %s", response.Status)
	}
	return nil
}
