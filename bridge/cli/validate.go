package cli

import "fmt"

type validateCommand struct{}

func (validateCommand) Run(in *invocation) error {
	b, err := in.newBridge()
	if err != nil {
		return err
	}
	for _, notice := range b.Notices() {
		fmt.Fprintln(in.stdout, "note:", notice)
	}
	fmt.Fprintln(in.stdout, in.configPath, "is valid")
	return nil
}
