package wire

import (
	"strings"

	"github.com/tablewire/tablewire/sched"
)

// KeyAuthorization is the request's key, or the header, that holds "Bearer " and a token.
const KeyAuthorization = "authorization"

// TakeToken returns the token that came with req, or "", and removes it from the options.
// A value with no scheme is the token itself.
func TakeToken(req *sched.Request, peer sched.Peer) string {
	value, _ := take(req.Options, KeyAuthorization)
	if header := peer.Metadata[KeyAuthorization]; value == "" && len(header) > 0 {
		value = header[0]
	}
	if scheme, token, ok := strings.Cut(value, " "); ok && strings.EqualFold(scheme, "Bearer") {
		value = strings.TrimSpace(token)
	}
	return strings.Clone(value) // a copy, so that a cached token does not keep its whole frame alive
}
