package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

// etcdPasswordVariable may hold the password, as may a file. There is no flag for it,
// because any user can read a command line.
const etcdPasswordVariable = "TABLEWIRE_ETCD_PASSWORD" //nolint:gosec // only its name

// etcdLogin is who a node is to etcd.
type etcdLogin struct{ user, passwordFile string }

func (l *etcdLogin) register(flags *pflag.FlagSet) {
	flags.StringVar(&l.user, "etcd-user", "", "log in to etcd as `NAME`, with the password in --etcd-password-file or $"+etcdPasswordVariable)
	flags.Func("etcd-password-file", "the `FILE` that holds that user's password", into(&l.passwordFile, fileName))
}

func (l *etcdLogin) validate() error {
	switch {
	case l.user == "" && l.passwordFile != "":
		return errors.New("--etcd-password-file needs --etcd-user NAME")
	case l.user != "" && l.passwordFile == "" && os.Getenv(etcdPasswordVariable) == "":
		return errors.New("--etcd-user needs --etcd-password-file FILE, or a password in $" + etcdPasswordVariable)
	}
	return nil
}

func (l *etcdLogin) password() (string, error) {
	if l.passwordFile == "" {
		return os.Getenv(etcdPasswordVariable), nil
	}
	text, err := readPEM(l.passwordFile)
	if err != nil {
		return "", err
	}
	password := strings.TrimRight(string(text), "\r\n")
	if password == "" || strings.ContainsAny(password, "\r\n") {
		return "", fmt.Errorf("%s must hold a password, on one line", l.passwordFile)
	}
	return password, nil
}

// connect returns a client that logs in when etcd first asks it to. Left alone,
// clientv3.New would wait to log in, and a node could not start while etcd is away.
func (l *etcdLogin) connect(config clientv3.Config) (_ *clientv3.Client, err error) {
	if l.user == "" {
		return clientv3.New(config)
	}
	config.Username = l.user
	config.Password, err = l.password()
	if err != nil {
		return nil, err
	}
	var made atomic.Bool
	defer made.Store(true)
	config.DialOptions = append(config.DialOptions, grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			if !made.Load() {
				return rpctypes.ErrGRPCAuthNotEnabled // on which the client goes on without a token
			}
			return invoke(ctx, method, req, reply, conn, options...)
		}))
	return clientv3.New(config)
}
