//go:build integration && unix

// Package dbserver starts database servers on loopback, each for one test.
// A server may not be ready yet when its function returns.
package dbserver

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// PostgreSQL starts a server, and returns its URL.
func PostgreSQL(t *testing.T) string {
	bin := filepath.Dir(find(t, "initdb", "/usr/lib/postgresql/*/bin"))
	h, password, port := newHome(t), rand.Text(), freePort(t)
	h.write("password", password)
	h.run(filepath.Join(bin, "initdb"), "-D", "data", "--username=test", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale", "--no-sync")
	h.start(os.Interrupt, filepath.Join(bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-c", "timezone=UTC", "-c", "log_min_messages=panic")
	return fmt.Sprintf("postgres://test:%s@127.0.0.1:%s/postgres?sslmode=disable", password, port)
}

// MariaDB starts a server, and returns its name for go-sql-driver/mysql, with no parameters.
func MariaDB(t *testing.T) string {
	h, password, port := newHome(t), rand.Text(), freePort(t)
	h.write("init.sql", "CREATE DATABASE db CHARACTER SET utf8mb4;\n"+
		"CREATE USER test@'127.0.0.1' IDENTIFIED BY '"+password+"';\nGRANT ALL ON db.* TO test@'127.0.0.1';\n")
	data := "--datadir=" + filepath.Join(h.dir, "data")
	h.run(find(t, "mariadb-install-db", "/usr/bin"), "--no-defaults", data, "--skip-test-db", "--innodb-log-file-size=8M")
	h.start(syscall.SIGTERM, find(t, "mariadbd", "/usr/sbin"), "--no-defaults", data, "--innodb-log-file-size=8M",
		"--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(h.dir, "socket"), "--skip-name-resolve",
		"--init-file="+filepath.Join(h.dir, "init.sql"), "--default-time-zone=+00:00", "--log-warnings=0")
	return fmt.Sprintf("test:%s@tcp(127.0.0.1:%s)/db", password, port)
}

// find also looks where Debian keeps a program, which may be off the PATH.
func find(t *testing.T, program, debian string) string {
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	installed, _ := filepath.Glob(filepath.Join(debian, program))
	require.NotEmpty(t, installed, "this test needs %s", program)
	return installed[len(installed)-1]
}

func freePort(t *testing.T) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	return strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
}

// A home is a server's directory, and the user who runs it.
type home struct {
	t     *testing.T
	dir   string
	owner syscall.SysProcAttr
}

func newHome(t *testing.T) *home {
	dir, err := os.MkdirTemp("", "database") // another user could not enter t.TempDir
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	h := &home{t: t, dir: dir}
	if os.Geteuid() == 0 { // neither server runs as root
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		var id syscall.Credential
		_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &id.Uid, &id.Gid)
		require.NoError(t, err)
		require.NoError(t, os.Chown(dir, int(id.Uid), int(id.Gid)))
		h.owner.Credential = &id
	}
	return h
}

func (h *home) write(name, text string) {
	require.NoError(h.t, os.WriteFile(filepath.Join(h.dir, name), []byte(text), 0o644))
}

func (h *home) command(program string, args []string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr, cmd.Stderr = h.dir, &h.owner, h.t.Output()
	return cmd
}

func (h *home) run(program string, args ...string) {
	require.NoError(h.t, h.command(program, args).Run())
}

func (h *home) start(stop os.Signal, program string, args ...string) {
	server := h.command(program, args)
	require.NoError(h.t, server.Start())
	h.t.Cleanup(func() {
		assert.NoError(h.t, server.Process.Signal(stop))
		assert.NoError(h.t, server.Wait())
	})
}
