package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// formatOfFile returns the format that a file's extension names, or "".
func formatOfFile(name string) format {
	return map[string]format{
		".json": "json", ".ndjson": "ndjson", ".jsonl": "ndjson", ".csv": "csv", ".arrows": "arrow", ".arrow": "arrow",
	}[strings.ToLower(filepath.Ext(name))]
}

// writeFile gives the file its name only once write has succeeded. Until then, an earlier file of that name is untouched.
func writeFile(name string, write func(io.Writer) error) error {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		target = name
	}
	old, err := os.Stat(name)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return aboutInput(name, err)
	case err == nil && !old.Mode().IsRegular(): // a pipe or a device, which must not be replaced
		return writeThrough(name, write)
	}
	permissions := fs.FileMode(0o666)
	if old != nil {
		permissions = old.Mode().Perm()
	}
	temporary := filepath.Join(filepath.Dir(target), ".tablewire-"+rand.Text()+".part")
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return aboutInput(name, err)
	}
	defer os.Remove(temporary)
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	if err := cmp.Or(file.Sync(), file.Close()); err != nil {
		return aboutInput(name, err)
	}
	return aboutInput(name, os.Rename(temporary, target))
}

func writeThrough(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return aboutInput(name, err)
	}
	return cmp.Or(write(file), aboutInput(name, file.Close()))
}
