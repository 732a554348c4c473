package conformance

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/gnetserver"
)

func notingPriority(seen chan<- sched.Priority) sched.HandlerFunc {
	return func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		seen <- req.Priority
		return counting(ctx, req, res)
	}
}

func TestIntakeCapsRewritesAndRefuses(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		seen := make(chan sched.Priority, 1)
		c := start(t, settings{scheduler: runner(t, notingPriority(seen)), intake: sched.Intake{
			MaxPriority: new(sched.Normal),
			Check: func(_ context.Context, peer sched.Peer, req *sched.Request) error {
				assert.NotNil(t, peer.Addr)
				switch req.Group {
				case "batch":
					req.Priority = sched.Low
				case "stranger":
					return errors.New("not on the list")
				case "panic":
					panic("boom")
				}
				return nil
			},
		}}).connect()
		ask := func(group string) error {
			_, err := fetch(t.Context(), c, &sched.Request{Query: "1", Priority: sched.High, Group: group})
			return err
		}
		require.ErrorIs(t, ask("stranger"), sched.ErrDenied)
		require.ErrorIs(t, ask("panic"), sched.ErrInternal)
		assert.Empty(t, seen)
		for group, want := range map[string]sched.Priority{"": sched.Normal, "batch": sched.Low} {
			require.NoError(t, ask(group))
			assert.Equal(t, want, await(t, seen))
		}
	})
}

func TestMutualTLSNamesThePeerToTheHook(t *testing.T) {
	admin, guest, banned := newIdentity("admin"), newIdentity("guest"), newIdentity("banned")
	known := admin.pool.Clone()
	known.AddCert(guest.certificates[0].Leaf)
	known.AddCert(banned.certificates[0].Leaf)
	over(t, []string{"tls", "grpc"}, func(t *testing.T, start starter) {
		seen := make(chan sched.Priority, 1)
		ask := func(clientTLS *tls.Config) error {
			c := start(t, settings{
				scheduler: runner(t, notingPriority(seen)),
				clientTLS: clientTLS,
				serverTLS: &tls.Config{Certificates: serverIdentity.certificates, ClientCAs: known, ClientAuth: tls.RequireAndVerifyClientCert},
				intake: sched.Intake{Check: func(_ context.Context, peer sched.Peer, req *sched.Request) error {
					switch peer.TLS.VerifiedChains[0][0].Subject.CommonName {
					case "guest":
						req.Priority = sched.Low
					case "banned":
						return errors.New("banned")
					}
					return nil
				}},
			}).connect()
			_, err := fetchWhole(t.Context(), c, &sched.Request{Query: "1", Priority: sched.High})
			return err
		}
		as := func(who identity) *tls.Config {
			return &tls.Config{RootCAs: serverIdentity.pool, Certificates: who.certificates}
		}
		require.NoError(t, ask(as(admin)))
		assert.Equal(t, sched.High, await(t, seen))
		require.NoError(t, ask(as(guest)))
		assert.Equal(t, sched.Low, await(t, seen))

		require.ErrorIs(t, ask(as(banned)), sched.ErrDenied)
		require.Error(t, ask(as(newIdentity("admin"))), "an impostor")
		require.Error(t, ask(as(identity{})), "no certificate")
		require.Error(t, ask(nil), "no TLS")
		require.ErrorContains(t, ask(&tls.Config{RootCAs: known, Certificates: admin.certificates}), "unknown authority")
		assert.Empty(t, seen)
	})
}

func TestTLSOnOneSideOnlyIsNamed(t *testing.T) {
	checkLeaks(t)
	secure := startTLS(t, settings{scheduler: runner(t, counting), logger: quiet})
	plain := &transport.Client{Address: secure.address}
	defer plain.Close()
	_, err := fetchWhole(t.Context(), plain, rows(1))
	require.ErrorContains(t, err, "only TLS")

	for _, start := range []starter{startTCP, startGnet} {
		_, err = fetchWhole(t.Context(), start(t, settings{scheduler: runner(t, counting), clientTLS: secure.clientTLS}).connect(), rows(1))
		assert.ErrorContains(t, err, "does not look like a TLS handshake")
	}
}

func TestTLSHandshakeMustFinishInTime(t *testing.T) {
	over(t, []string{"tls"}, func(t *testing.T, start starter) {
		srv := start(t, settings{scheduler: runner(t, counting), limits: transport.Limits{ReadTimeout: 50 * time.Millisecond}})
		_, err := srv.socket(t).Read(make([]byte, 1))
		assert.ErrorIs(t, err, io.EOF)
	})
}

func TestGnetRefusesTLS(t *testing.T) {
	checkLeaks(t)
	config := &tls.Config{Certificates: serverIdentity.certificates}
	require.ErrorContains(t, (&gnetserver.Server{Scheduler: runner(t, counting), TLS: config}).Serve(listen(t, "")), "no TLS")

	listener := listen(t, "")
	(&server{network: "tcp", address: listener.Addr().String()}).socket(t)
	assert.ErrorContains(t, (&gnetserver.Server{Scheduler: runner(t, counting)}).Serve(tls.NewListener(listener, config)), "no TLS")
}

// logRecords gets one write for each record.
type logRecords chan string

func (l logRecords) Write(p []byte) (int, error) { l <- string(p); return len(p), nil }

func TestPeerTextCannotForgeALogLine(t *testing.T) {
	const hostile = "x\nlevel=ERROR msg=forged\r\x1b[2J\u009b"
	overEach(t, func(t *testing.T, start starter) {
		records := make(logRecords, 16)
		// The default handler does not quote the message, so that must hold no peer text.
		logger := slog.New(slog.NewTextHandler(records, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.MessageKey {
				assert.NotContains(t, a.Value.String(), "forged")
			}
			return a
		}}))
		r, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, _ *sched.Result) error {
			panic(req.Query)
		}), sched.Config{Logger: logger})
		require.NoError(t, err)
		c := start(t, settings{scheduler: r, logger: logger, intake: sched.Intake{Check: func(_ context.Context, _ sched.Peer, req *sched.Request) error {
			if req.Group != "" {
				panic(req.Group)
			}
			return nil
		}}}).connect()
		for _, req := range []*sched.Request{{Query: hostile}, {Group: hostile}} {
			if req.Group != "" && !has(t, requestMessage) { // a header cannot hold it
				continue
			}
			_, err := fetchWhole(t.Context(), c, req)
			require.ErrorIs(t, err, sched.ErrInternal)
			record := strings.TrimSuffix(await(t, records), "\n")
			assert.Contains(t, record, "forged")
			assert.False(t, strings.ContainsAny(record, "\n\r\x1b\u009b"), "%q", record)
		}
	})
}
