package tcpconn

import (
	"net"
	"syscall"
)

// delivering reports whether the peer has yet to acknowledge the end of a half-closed TCP connection.
func delivering(conn net.Conn) (yes bool) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		const finWait1 = 4
		// The state is the first byte of tcp_info, and this call reads four.
		info, err := syscall.GetsockoptInet4Addr(int(fd), syscall.IPPROTO_TCP, syscall.TCP_INFO)
		yes = err == nil && info[0] == finWait1
	})
	return yes
}
