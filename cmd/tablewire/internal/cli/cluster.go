package cli

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/pflag"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/tablewire/tablewire/sched/etcdtopic"
	"github.com/tablewire/tablewire/sched/gate"
)

// clusterFlags say which nodes to share the pools with.
type clusterFlags struct {
	members      []string
	node, prefix string
	login        etcdLogin
	tls          tlsFlags
}

func (f *clusterFlags) register(flags *pflag.FlagSet) {
	flags.Func("etcd", "share the pools' limits with other nodes, through the etcd at `URL`; commas separate its members", f.addMembers)
	flags.StringVar(&f.node, "node", "", "this node's `NAME` in etcd, which no other live node may have")
	flags.StringVar(&f.prefix, "etcd-prefix", "", "keep this cluster's keys under `PREFIX` (default "+etcdtopic.DefaultPrefix+")")
	f.login.register(flags)
	flags.Func("etcd-ca", "trust the authorities in this PEM `FILE` for an https etcd (default the system's)", into(&f.tls.authorities, fileName))
	flags.Func("etcd-cert", "show etcd the certificate in this PEM `FILE`", into(&f.tls.certificate, fileName))
	flags.Func("etcd-key", "the PEM `FILE` of that certificate's key", into(&f.tls.key, fileName))
}

func (f *clusterFlags) addMembers(list string) error {
	for member := range strings.SplitSeq(list, ",") {
		u, err := url.Parse(strings.TrimSpace(member))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Port() == "" ||
			u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
			return errors.New("want http://HOST:PORT or https://HOST:PORT")
		}
		// The client secures every connection as it does the first.
		if len(f.members) > 0 && !strings.HasPrefix(f.members[0], u.Scheme+"://") {
			return errors.New("want http for every member, or https for every member")
		}
		f.members = append(f.members, u.Scheme+"://"+u.Host)
	}
	return nil
}

func (f *clusterFlags) validate() error {
	switch {
	case f.members != nil && f.node == "":
		return errors.New("--etcd needs --node NAME")
	case f.members == nil && f.node+f.prefix != "":
		return errors.New("--node and --etcd-prefix need --etcd URL")
	case f.members == nil && f.login != (etcdLogin{}):
		return errors.New("--etcd-user and --etcd-password-file need --etcd URL")
	case f.tls.wanted() && (f.members == nil || !strings.HasPrefix(f.members[0], "https://")):
		return errors.New("--etcd-ca, --etcd-cert and --etcd-key need --etcd https://HOST:PORT")
	case f.tls.validate() != nil:
		return errors.New("--etcd-cert and --etcd-key go together")
	}
	return f.login.validate()
}

// join does not wait for etcd. Without --etcd, the topic is nil.
func (f *clusterFlags) join(secure *tls.Config, logger *slog.Logger) (topic gate.Topic, leave func(), err error) {
	if f.members == nil {
		return nil, func() {}, nil
	}
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = time.Second
	client, err := f.login.connect(clientv3.Config{
		TLS:                  secure,
		Endpoints:            f.members,
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 5 * time.Second,
		DialOptions:          []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 5 * time.Second})},
		Logger:               zap.NewNop(), // the topic logs each failure once, and the client would on every attempt
	})
	if err != nil {
		return nil, nil, err
	}
	joined, err := etcdtopic.New(client, etcdtopic.Config{Node: f.node, Prefix: f.prefix, Logger: logger})
	if err != nil {
		_ = client.Close()
		return nil, nil, err
	}
	return joined, func() {
		if err := joined.Close(); err != nil {
			logger.Warn("this node's share will be free only when its lease expires", "error", err)
		}
		_ = client.Close()
	}, nil
}
