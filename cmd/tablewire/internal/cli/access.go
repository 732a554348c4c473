package cli

import (
	"crypto/tls"
	"io"
	"os"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/tokens"
	"github.com/tablewire/tablewire/sched"
)

// access is what a node's certificates and tokens give it, and the jobs that read them again.
type access struct {
	intake       sched.Intake
	tls, etcdTLS *tls.Config
	reloads      []reloadJob
}

func (o *serveOptions) loadAccess(messages io.Writer) (access, error) {
	a := access{intake: sched.Intake{MaxPriority: new(sched.Priority(o.maxPriority))}}
	if o.tls.wanted() {
		live, err := o.tls.watch(messages)
		if err != nil {
			return a, err
		}
		a.tls, a.reloads = live.forServer(), append(a.reloads, reloadJob{"certificates", o.tls.certificate, live.reload})
	}
	if files := o.cluster.tls; files.wanted() {
		live, err := files.watch(messages)
		if err != nil {
			return a, err
		}
		a.etcdTLS = live.forClient()
		if files.certificate != "" {
			a.reloads = append(a.reloads, reloadJob{"certificate for etcd", files.certificate, live.reload})
		}
	}
	if o.tokens != "" {
		job, err := requireTokens(&a.intake, o.tokens)
		if err != nil {
			return a, err
		}
		a.reloads = append(a.reloads, job)
	}
	return a, nil
}

// requireTokens makes intake admit only the tokens in the named file.
func requireTokens(intake *sched.Intake, name string) (reloadJob, error) {
	list := new(tokens.List)
	load := func() error {
		file, err := os.Open(name)
		if err != nil {
			return aboutInput(name, err)
		}
		defer file.Close()
		return aboutInput(name, list.Load(file))
	}
	intake.Authenticate = list.Authenticate
	return reloadJob{"tokens", name, load}, load()
}
