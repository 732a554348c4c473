package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// formatOfFile returns the format that a file's extension names. It does not
// guess at others, or rows.parquet and rows.csv.gz would hold a table for people.
func formatOfFile(name string) (format, error) {
	extension := filepath.Ext(name)
	if strings.EqualFold(extension, ".arrow") {
		return "", errors.New("--output ends in .arrow, which means Arrow's file format, and this command writes a stream: name it .arrows, or add --format arrow")
	}
	implied, ok := map[string]format{
		"": "table", ".txt": "table", ".json": "json", ".ndjson": "ndjson", ".jsonl": "ndjson", ".csv": "csv", ".arrows": "arrow",
	}[strings.ToLower(extension)]
	if !ok {
		return "", fmt.Errorf("--output ends in %q, which is not a format that this command writes: add --format %s", extension, formatNames)
	}
	return implied, nil
}

// writeFile gives the file its name only once write has succeeded. Until then, an earlier file of that name is untouched.
func writeFile(ctx context.Context, name string, write func(context.Context, io.Writer) error) error {
	old, err := os.Stat(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return aboutInput(name, err)
	}
	target, isDescriptor := followLinks(name)
	if old == nil {
		return replaceFile(ctx, name, target, nil, write)
	}
	// Opening it also keeps a read-only file from being replaced.
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return aboutInput(name, err)
	}
	if isDescriptor || !old.Mode().IsRegular() { // a pipe or a device must not be replaced
		return cmp.Or(write(ctx, file), aboutInput(name, file.Close()))
	}
	_ = file.Close() // nothing was written
	return replaceFile(ctx, name, target, old, write)
}

// followLinks returns the path that name leads to, even if no file is there yet. A name such as
// /dev/stdout leads to a descriptor, whose owner would lose what it wrote if the file were replaced.
func followLinks(name string) (target string, isDescriptor bool) {
	const maxLinks = 255
	for range maxLinks {
		dir, base := filepath.Split(name)
		dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
		if err != nil {
			break
		}
		if inProc, _ := filepath.Match("/proc/*/fd", dir); inProc || dir == "/dev/fd" {
			return name, true
		}
		next, err := os.Readlink(name)
		if err != nil {
			return filepath.Join(dir, base), false
		}
		name = next
		if !filepath.IsAbs(next) {
			name = dir + string(filepath.Separator) + next // Join would cancel a ".." against a link
		}
	}
	return name, false
}

func replaceFile(ctx context.Context, name, target string, old fs.FileInfo, write func(context.Context, io.Writer) error) error {
	ctx, stop := untilSignal(ctx)
	defer stop()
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
	if old != nil {
		_ = file.Chmod(permissions) // to undo the umask, where the file system has permissions
	}

	err = write(ctx, file)
	if ctx.Err() != nil {
		return fmt.Errorf("%s was not written: %w", name, context.Cause(ctx))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == temporary {
		return aboutInput(name, err)
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(file.Sync(), file.Close()); err != nil {
		return aboutInput(name, err)
	}
	return aboutInput(name, os.Rename(temporary, target))
}

// untilSignal turns the first signal into the end of a context, which leaves time to remove an unfinished file.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	// Asking for an ignored signal would undo nohup.
	signals := slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored)
	ctx, stop := signal.NotifyContext(ctx, append(signals, syscall.SIGTERM)...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
