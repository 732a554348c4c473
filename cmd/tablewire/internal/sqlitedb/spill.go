package sqlitedb

import (
	"crypto/rand"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/tablewire/tablewire/databuffer"
)

// A spillVFS is the operating system's files, with a limit on temporary ones.
// Without it, sorting an endless recursive query would fill the disk.
type spillVFS struct {
	vfs.VFSFilename
	name  string
	space databuffer.Budget
}

func registerSpillVFS(limit int64) *spillVFS {
	v := &spillVFS{VFSFilename: vfs.Find("os").(vfs.VFSFilename), name: rand.Text()}
	v.space.Limit = limit
	vfs.Register(v.name, v)
	return v
}

func (v *spillVFS) unregister() { vfs.Unregister(v.name) }

func (v *spillVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := v.VFSFilename.OpenFilename(name, flags)
	if err == nil && flags&vfs.OPEN_DELETEONCLOSE != 0 {
		file = &spillFile{File: file, space: &v.space}
	}
	return file, opened, err
}

// A spillFile is charged for the greatest length that it has had.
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
