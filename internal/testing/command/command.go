// Package command builds tablewire for the tests that run it as a process.
package command

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// With builds the command, calls run with its path, and removes it again.
func With(run func(path string)) {
	dir, err := os.MkdirTemp("", "tablewire")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "tablewire")
	if out, err := exec.Command("go", "build", "-o", path, "github.com/tablewire/tablewire/cmd/tablewire").CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, out)
	}
	run(path)
}
