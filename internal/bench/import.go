package bench

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
)

// importFamily begins the name of each scenario whose records come from a file.
const importFamily = "import/"

// Import measures kebridge import on a file of a scenario's records.
func (b *bench) Import(ctx context.Context, scenario Scenario) (rows []row, err error) {
	scenario.Messages = cmp.Or(b.Messages, scenario.Messages)
	file, err := os.CreateTemp("", "kebridge-bench-*.jsonl")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()
	lines := bufio.NewWriterSize(file, 1<<20)
	for seq := 0; seq < scenario.Messages && ctx.Err() == nil; seq++ {
		_, _ = lines.Write(append(scenario.Record(seq).Value, '\n')) // Flush returns the first error
	}
	if err := errors.Join(ctx.Err(), lines.Flush(), file.Sync()); err != nil {
		return nil, err
	}
	runs := make([]figures, b.Runs)
	for i := range runs {
		if runs[i], err = b.trial(ctx, scenario, importing(b.Binary, file.Name()), "unread"); err != nil {
			return nil, err
		}
	}
	return []row{{scenario: scenario.Name, shipper: kebridgeName, figures: median(runs)}}, nil
}

// importing follows the file with a standard input that stays open, so that the process is still there to be measured.
func importing(binary, file string) shipper {
	return shipper{kebridgeName, func(dir string, config client.Config) (*exec.Cmd, error) {
		path := filepath.Join(dir, "config.json")
		cmd := exec.Command(binary, "import", file, "-", "--config", path)
		_, err := cmd.StdinPipe()
		return cmd, errors.Join(err, os.WriteFile(path, []byte(config.JSON()), 0o600))
	}}
}
