package endpoint

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"syscall"
)

// listenOn opens url, in place of a Unix socket that a dead process left behind.
func listenOn(ctx context.Context, url URL) (net.Listener, error) {
	network := url.Transport.Network()
	listener, err := new(net.ListenConfig).Listen(ctx, network, url.Address)
	if network != "unix" || !errors.Is(err, syscall.EADDRINUSE) {
		return listener, err
	}
	if file, err := os.Lstat(url.Address); err == nil && file.Mode().Type() != fs.ModeSocket {
		return nil, errors.New("the file exists, and is not a socket")
	}
	if !abandoned(ctx, url.Address) {
		return nil, err
	}
	if err := os.Remove(url.Address); err != nil {
		return nil, err
	}
	return new(net.ListenConfig).Listen(ctx, network, url.Address)
}

func abandoned(ctx context.Context, socket string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
