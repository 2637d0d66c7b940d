package app

import (
	"context"
	"io"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/recovery"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/verify"
)

// Verify accounts for the records that the group has committed.
func (a *App) Verify(ctx context.Context, opts verify.Options, progress io.Writer) (report verify.Report, err error) {
	err = a.withRecovery(progress, func(bridge *recovery.Bridge) (err error) {
		report, err = verify.Run(ctx, bridge, opts)
		return err
	})
	return report, err
}
