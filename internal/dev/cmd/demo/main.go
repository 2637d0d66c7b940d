// Command demo sends a shop's orders through a real Kafka and kebridge to a real engine, and follows one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/proc"
)

const patience = 2 * time.Minute

type demo struct {
	engine, binary string
	page           bool
	configPath     string
}

func main() {
	var d demo
	flag.StringVar(&d.engine, "engine", stack.DefaultEngine, "es7, es8, es9, os2 or os3")
	flag.StringVar(&d.binary, "binary", "bin/kebridge", "the kebridge to run")
	flag.BoolVar(&d.page, "ui", false, "serve the page afterwards, until Ctrl-C")
	flag.Parse()
	if err := d.run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func (d *demo) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Println("1. Starting Kafka and a search engine. The first run downloads them.")
	servers, err := stack.Start(ctx, []string{d.engine}, stack.EngineOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()
	dir, err := os.MkdirTemp("", "kebridge-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	soon, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	messages, err := produce(soon, servers.Kafka.Addr)
	if err != nil {
		return err
	}
	fmt.Printf("\n2. %d orders have left %d messages in the topics %s.\n", orders, messages, strings.Join(topics(), ", "))
	fmt.Println("   One has text where a number belongs, and one is not JSON.")

	config := fmt.Sprintf(configTemplate, servers.Kafka.Addr, servers.Engines[0].URL, strictAmount)
	fmt.Printf("\n3. Running kebridge with this config:\n\n%s", config)
	d.configPath = filepath.Join(dir, "config.json")
	if err := os.WriteFile(d.configPath, []byte(config), 0o600); err != nil {
		return err
	}
	bridge, err := proc.Start(exec.Command(d.binary, "run", "--config", d.configPath), filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer bridge.Stop(patience)
	if err := bridge.Await(soon, func() error { return d.accountedFor(soon, messages) }); err != nil {
		return err
	}
	return d.tell(ctx, config)
}

func (d *demo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.binary, args...)
	cmd.Args = append(cmd.Args, "--config", d.configPath)
	return cmd
}

// accountedFor succeeds once every message is committed and searchable.
func (d *demo) accountedFor(ctx context.Context, messages int) error {
	output, err := d.command(ctx, "status", "--json").Output()
	status := gjson.ParseBytes(output)
	found := status.Get("engine.indices.0.documents").Int() + status.Get("engine.deadLetters.total").Int()
	if err != nil || found != int64(messages) || status.Get("kafka.lag").Int() > 0 {
		return errors.Join(fmt.Errorf("%d of %d messages are searchable: %s", found, messages, output), err)
	}
	return nil
}

func (d *demo) tell(ctx context.Context, config string) error {
	order := fmt.Sprint("order-", troubledOrder)
	for _, scene := range []struct {
		title string
		args  []string
	}{
		{"4. Every message is accounted for.", []string{"status"}},
		{"5. Any of them can be found.", []string{"search", "city:Zürich AND amount:>190", "--limit", "3"}},
		{"6. What happened to " + order + "?", []string{"trace", order}},
	} {
		fmt.Printf("\n%s\n\n", scene.title)
		if err := d.show(ctx, scene.args...); err != nil {
			return err
		}
	}
	if !d.page {
		return d.cure(ctx, config)
	}
	fmt.Printf("\n7. Open the page, and trace %s there. Ctrl-C stops everything.\n\n", order)
	if err := d.show(ctx, "ui", "--listen", "127.0.0.1:0"); ctx.Err() == nil {
		return err
	}
	return nil
}

// cure changes the mapping beside the running bridge.
func (d *demo) cure(ctx context.Context, config string) error {
	fmt.Printf("\n7. A rebuild cures the rescued payment, while the bridge runs. The config now maps amount as:\n\n%s\n", lenientAmount)
	if err := os.WriteFile(d.configPath, []byte(strings.Replace(config, strictAmount, lenientAmount, 1)), 0o600); err != nil {
		return err
	}
	for _, args := range [][]string{{"rebuild", "--dry-run"}, {"rebuild"}, {"search", "amount.text:*EUR"}} {
		fmt.Println()
		if err := d.show(ctx, args...); err != nil {
			return err
		}
	}
	fmt.Println("\n8. To see the orders in a browser, run `make demo ARGS=--ui`. It ends with `kebridge ui`.")
	return nil
}

// show runs a command as if it had been typed.
func (d *demo) show(ctx context.Context, args ...string) error {
	fmt.Print("$ kebridge")
	for _, arg := range args {
		if strings.ContainsAny(arg, " *") {
			arg = "'" + arg + "'"
		}
		fmt.Print(" ", arg)
	}
	fmt.Println()
	cmd := d.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
