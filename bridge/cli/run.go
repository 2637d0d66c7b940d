package cli

type runCommand struct {
	Backfill backfillFlags `embed:""`
}

func (c runCommand) Run(in *invocation) error {
	if c.Backfill.given() {
		return c.Backfill.run(in)
	}
	a, err := in.newApp()
	if err != nil {
		return err
	}
	return a.Run(in.ctx)
}
