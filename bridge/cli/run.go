package cli

type runCommand struct{}

func (runCommand) Run(in *invocation) error {
	b, err := in.newBridge()
	if err != nil {
		return err
	}
	return b.Run(in.ctx)
}
