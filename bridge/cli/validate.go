package cli

import "fmt"

type validateCommand struct{}

func (validateCommand) Run(in *invocation) error {
	a, err := in.newApp()
	if err != nil {
		return err
	}
	for _, notice := range a.Notices() {
		fmt.Fprintln(in.stdout, "note:", notice)
	}
	fmt.Fprintln(in.stdout, in.configPath, "is valid")
	return nil
}
