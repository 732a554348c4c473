package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

// readInput passes the named file, or standard input for "-", to read, and names it in any error.
func readInput[T any](cmd *cobra.Command, name string, read func(io.Reader) (T, error)) (content T, err error) {
	defer func() { err = aboutInput(name, err) }()
	if name == "-" {
		return read(cmd.InOrStdin())
	}
	file, err := os.Open(name)
	if err != nil {
		return content, err
	}
	defer file.Close()
	return read(file)
}

func aboutInput(name string, err error) error {
	if err == nil {
		return nil
	}
	if name == "-" {
		name = "standard input"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
