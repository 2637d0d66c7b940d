package stack

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

const apicurioVersion = "2.3.1.Final"

// Registry is an Apicurio Registry that keeps its schemas in memory.
type Registry struct {
	Server
	// URL is where it speaks Confluent's API.
	URL string
}

// StartRegistry fetches and starts a registry, and returns when it answers.
func StartRegistry(ctx context.Context) (*Registry, error) {
	javaHome, err := installedJava(ctx)
	if err != nil {
		return nil, err
	}
	home, err := apicurioJars(ctx)
	if err != nil {
		return nil, err
	}
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(addr) // FreeAddr joined them.
	r := &Registry{Server: Server{Name: "registry"}, URL: "http://" + addr + "/apis/ccompat/v6"}
	r.ready = r.answers
	r.command = func() *exec.Cmd {
		cmd := javaCommand(javaHome, home, false, "-Dquarkus.http.host="+loopback, "-Dquarkus.http.port="+port, "io.quarkus.runner.GeneratedMain")
		// Variables such as KAFKA_BOOTSTRAP_SERVERS would make it talk to other servers.
		cmd.Dir, cmd.Env = r.Dir, []string{}
		return cmd
	}
	if err := r.launch(ctx, func() error { return nil }); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Registry) answers(ctx context.Context) error {
	status, _, err := client.Request(ctx, http.MethodGet, r.URL+"/subjects", "")
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("the registry answers with HTTP %d", status)
	}
	return err
}

func apicurioJars(ctx context.Context) (string, error) {
	return fetch.Tarball(ctx, "apicurio-"+apicurioVersion, "io.apicurio:apicurio-registry-app:"+apicurioVersion, "all")
}
