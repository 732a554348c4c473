package etcdtopic

import (
	"cmp"
	"context"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

// A renewer renews a lease, one call at a time.
//
// The client's KeepAliveOnce opens a stream for each renewal, and with a password
// it logs in for each stream, which costs etcd a bcrypt hash and a write. Its
// KeepAlive renews too seldom to show that etcd is there. So with a password the
// renewer keeps a stream of its own.
type renewer struct {
	client *clientv3.Client
	stream etcdserverpb.Lease_LeaseKeepAliveClient // nil until it is needed
	cancel context.CancelFunc
}

func (r *renewer) renew(ctx context.Context, lease clientv3.LeaseID) error {
	if r.client.Password == "" {
		_, err := r.client.KeepAliveOnce(ctx, lease)
		return err
	}
	wasOpen := r.stream != nil
	ttl, err := r.exchange(ctx, lease)
	if err != nil && wasOpen && ctx.Err() == nil { // its member may have gone, or its token expired
		ttl, err = r.exchange(ctx, lease)
	}
	if err == nil && ttl <= 0 {
		return rpctypes.ErrLeaseNotFound
	}
	return err
}

// exchange returns the lease's new time to live. After an error the stream is closed.
func (r *renewer) exchange(ctx context.Context, lease clientv3.LeaseID) (ttl int64, err error) {
	var lasting context.Context
	if r.stream == nil {
		lasting, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	}
	stop := context.AfterFunc(ctx, r.cancel)
	defer func() {
		if !stop() || err != nil {
			r.close()
			err = cmp.Or(ctx.Err(), rpctypes.Error(err))
		}
	}()
	if r.stream == nil {
		r.stream, err = etcdserverpb.NewLeaseClient(r.client.ActiveConnection()).LeaseKeepAlive(lasting, grpc.WaitForReady(true))
		if err != nil {
			return 0, err
		}
	}
	_ = r.stream.Send(&etcdserverpb.LeaseKeepAliveRequest{ID: int64(lease)}) // if the stream has ended, Recv says why
	renewed, err := r.stream.Recv()
	return renewed.GetTTL(), err
}

func (r *renewer) close() {
	if r.cancel != nil {
		r.cancel()
	}
	r.stream, r.cancel = nil, nil
}
