package cli_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
)

// identity writes a self-signed certificate and its key as Notepad would: with a byte order mark and CRLF.
func identity(t *testing.T) (certificateFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	write := func(kind string, data []byte) string {
		name, text := filepath.Join(t.TempDir(), "file.pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}))
		require.NoError(t, os.WriteFile(name, []byte("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
		return name
	}
	return write("CERTIFICATE", certificate), write("PRIVATE KEY", key)
}

func TestMutualTLS(t *testing.T) {
	serverCert, serverKey := identity(t)
	clientCert, clientKey := identity(t)
	trust, client := []string{"numeric 3", "--tls-ca", serverCert}, []string{"--tls-cert", clientCert, "--tls-key", clientKey}
	urls := serve(t, "--synthetic", "--tls-cert", serverCert, "--tls-key", serverKey, "--tls-client-ca", clientCert)
	eachWay(t, urls, func(t *testing.T, query func(...string) outcome) {
		assert.Contains(t, query(slices.Concat(trust, client)...).succeeds(), "(3 rows)")
		query(trust...).fails(1, "127.0.0.1")
		query("numeric 3").fails(1, "TLS")
		query(slices.Concat([]string{"numeric 3", "--tls-ca", clientCert}, client)...).fails(1, "unknown authority")
		query(slices.Concat(trust, client, []string{"--tls-server-name", "other"})...).fails(1, "other")
		query("numeric 3", "--tls-ca", serverKey).fails(1, "holds no PEM certificate")
		query("numeric 3", "--tls-cert", clientCert, "--tls-key", serverKey).fails(1, "does not match")
	})
}

func TestMissingClientCertificateIsNamedFirst(t *testing.T) {
	certificate, key := identity(t)
	url := serve(t, "--synthetic", "--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", certificate)[1]
	// The refusal follows the client's part of the handshake, so a write may fail before it is read.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, run(t, "query", url, "numeric 3", "--tls-ca", certificate).stderr,
			"grpcstream: the server refused the TLS handshake (certificate required)")
	}, 30*time.Second, time.Millisecond)
}

func TestEncryptedKey(t *testing.T) {
	certificate, key := identity(t)
	for _, block := range []*pem.Block{
		{Type: "ENCRYPTED PRIVATE KEY"},
		{Type: "RSA PRIVATE KEY", Headers: map[string]string{"Proc-Type": "4,ENCRYPTED"}},
	} {
		require.NoError(t, os.WriteFile(key, pem.EncodeToMemory(block), 0o600))
		run(t, "serve", "--synthetic", "--tcp", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key).fails(1, "is encrypted")
	}
}

func TestHealthAndReflection(t *testing.T) {
	address := strings.TrimPrefix(serve(t, "--synthetic")[1], "grpc://")
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer conn.Close()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: "tablewire.v1.QueryService"})
	require.NoError(t, err)
	assert.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, health.GetStatus())

	stream, err := reflectionpb.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	require.NoError(t, err)
	ask := func(req *reflectionpb.ServerReflectionRequest) *reflectionpb.ServerReflectionResponse {
		require.NoError(t, stream.Send(req))
		response, err := stream.Recv()
		require.NoError(t, err)
		return response
	}
	var names []string
	listing := ask(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}})
	for _, service := range listing.GetListServicesResponse().GetService() {
		symbol := &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service.GetName()}
		assert.Nil(t, ask(&reflectionpb.ServerReflectionRequest{MessageRequest: symbol}).GetErrorResponse(), service.GetName())
		names = append(names, service.GetName())
	}
	assert.Contains(t, names, "tablewire.v1.QueryService")
}
