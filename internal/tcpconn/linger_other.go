//go:build !linux

package tcpconn

import "net"

// delivering cannot tell here, so a connection lingers for one step.
func delivering(net.Conn) bool { return false }
