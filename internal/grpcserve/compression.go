package grpcserve

import (
	"context"
	"reflect"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
)

// compressed reports whether the call's request is.
func compressed(ctx context.Context) bool {
	stream, ok := grpc.ServerTransportStreamFromContext(ctx).(interface{ RecvCompress() string })
	return ok && stream.RecvCompress() != "" && stream.RecvCompress() != encoding.Identity
}

// SendPlain keeps gRPC from compressing the call's response, as it would if the
// request were. It queues a compressed copy and never says when that has left,
// so the copy could be neither charged nor timed.
func SendPlain(stream grpc.ServerStream) {
	sender, ok := grpc.ServerTransportStreamFromContext(stream.Context()).(interface{ SendCompress() string })
	if ok && sender.SendCompress() != "" && !alwaysCompresses(stream) {
		_ = grpc.SetSendCompressor(stream.Context(), encoding.Identity) // too late if an interceptor has sent the headers
	}
}

// alwaysCompresses reports whether the server has the deprecated
// [grpc.RPCCompressor], which would go on compressing under a header that denies it.
func alwaysCompresses(stream grpc.ServerStream) bool {
	for v := reflect.ValueOf(stream); ; v = v.FieldByName("ServerStream") {
		for v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer {
			v = v.Elem()
		}
		if v.Kind() != reflect.Struct {
			return false
		}
		if legacy := v.FieldByName("compressorV0"); legacy.IsValid() {
			return !legacy.IsZero()
		}
	}
}
