package sqlitedb

import (
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/tablewire/tablewire/databuffer"
)

// A spillFile is a temporary file, charged for the greatest length that it has had.
// Without a limit, sorting an endless recursive query would fill the disk.
type spillFile struct {
	vfs.File
	space   *databuffer.Budget
	charged int64
}

func (f *spillFile) WriteAt(p []byte, offset int64) (int, error) {
	if growth := offset + int64(len(p)) - f.charged; growth > 0 {
		if f.space.Charge(growth) != nil {
			return 0, sqlite3.FULL
		}
		f.charged += growth
	}
	return f.File.WriteAt(p, offset)
}

func (f *spillFile) Close() error {
	f.space.Refund(f.charged)
	f.charged = 0
	return f.File.Close()
}
