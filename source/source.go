// Package source is the Airbyte source for Salesforce. Each function is one
// protocol command: it prints protocol messages to out and nothing else. An
// error that it returns has been printed as a trace already.
package source

import (
	"io"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/config"
)

// Spec prints the connector's specification.
func Spec(out io.Writer) error {
	return airbyte.NewOutput(out).Send(airbyte.Message{Type: "SPEC", Spec: config.Spec()})
}

// traced runs a command, and prints its failure.
func traced(out io.Writer, command func(*airbyte.Output) error) error {
	output := airbyte.NewOutput(out)
	err := command(output)
	if err != nil {
		output.Fail(nil, err)
	}
	return err
}
