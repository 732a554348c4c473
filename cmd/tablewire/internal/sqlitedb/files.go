package sqlitedb

import (
	"crypto/rand"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/tablewire/tablewire/databuffer"
)

// A connVFS is the operating system's files, as one connection sees them. Each read is
// also a checkpoint, because a single SQLite instruction can read a whole table, as that
// of count(*) does.
type connVFS struct {
	vfs.VFSFilename
	name  string
	conn  *conn
	spill *databuffer.Budget
}

func registerVFS(c *conn, spill *databuffer.Budget) *connVFS {
	v := &connVFS{VFSFilename: vfs.Find("os").(vfs.VFSFilename), name: rand.Text(), conn: c, spill: spill}
	vfs.Register(v.name, v)
	return v
}

func (v *connVFS) unregister() { vfs.Unregister(v.name) }

// OpenFilename leaves the WAL alone, since recovery reads it under a lock that keeps other connections out.
func (v *connVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := v.VFSFilename.OpenFilename(name, flags)
	switch {
	case err != nil:
	case flags&vfs.OPEN_DELETEONCLOSE != 0:
		file = &spillFile{File: checkedFile{file, v.conn}, space: v.spill}
	case flags&vfs.OPEN_MAIN_DB != 0:
		file = checkedFile{file, v.conn}
	}
	return file, opened, err
}

// A checkedFile gives way before each read and write.
type checkedFile struct {
	vfs.File
	conn *conn
}

func (f checkedFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.conn.interrupt.Err() != nil {
		return 0, sqlite3.INTERRUPT
	}
	return f.File.ReadAt(p, offset)
}

func (f checkedFile) WriteAt(p []byte, offset int64) (int, error) {
	if f.conn.interrupt.Err() != nil {
		return 0, sqlite3.INTERRUPT
	}
	return f.File.WriteAt(p, offset)
}

// These are the optional methods that a reader uses.

func (f checkedFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }
func (f checkedFile) LockState() vfs.LockLevel       { return vfsutil.WrapLockState(f.File) }
func (f checkedFile) HasMoved() (bool, error)        { return vfsutil.WrapHasMoved(f.File) }
func (f checkedFile) PersistWAL() bool               { return vfsutil.WrapPersistWAL(f.File) }
func (f checkedFile) SetPersistWAL(keep bool)        { vfsutil.WrapSetPersistWAL(f.File, keep) }
