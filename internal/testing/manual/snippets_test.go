package manual

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// imports are the packages that a snippet may use without saying so.
var imports = []string{
	"context", "database/sql", "fmt", "io", "log", "log/slog", "net", "net/http", "time",
	"github.com/apache/arrow-go/v18/arrow", "google.golang.org/grpc",
	module + "arrowtable", module + "compat", module + "databuffer", module + "datatable", module + "datatable/param", module + "datatable/sqltable",
	module + "failover", module + "flightserver", module + "grpcstream", module + "httpserver", module + "sched", module + "sched/gate",
	module + "transport", module + "transport/gnetserver", module + "transport/pinot",
}

// givens are what a snippet may take to be in scope.
const givens = `
var (
	ctx      context.Context
	err      error
	handler  sched.Handler
	s        sched.Scheduler
	g        *gate.Gate
	req      *sched.Request
	res      *sched.Result
	client   *transport.Client
	listener net.Listener
	stream   grpc.ServerStream
	table    *datatable.Table
	schema   datatable.Schema
	batch    arrow.RecordBatch
	db       *sql.DB
	options  sqltable.Options
	report   io.Reader
	orders   []struct{ ID int }
	ids      []int64
	cities   []string
	missing  []bool
	lookUp   func(context.Context, string) (string, error)
)
`

// yourMessages stands for the reader's own generated package.
const yourMessages = module + "internal/pb"

// newImporter reads the packages' compiled types.
func newImporter(t *testing.T, files *token.FileSet) types.Importer {
	listing, err := exec.Command("go", append([]string{"list", "-deps", "-export", "-f", "{{.ImportPath}}={{.Export}}"}, imports...)...).Output()
	require.NoError(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		pkg, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[pkg] = file
	}
	return importer.ForCompiler(files, "gc", func(pkg string) (io.ReadCloser, error) { return os.Open(exports[pkg]) })
}

// excerpted matches what the compiler says only because a snippet is not a whole program.
var excerpted = regexp.MustCompile(`and not used|missing return`)

func TestGoSnippetsCompile(t *testing.T) {
	files := token.NewFileSet()
	packages, checked := newImporter(t, files), 0
	header := "package snippet\n"
	for _, pkg := range append(imports, yourMessages) {
		header += fmt.Sprintf("import %q\n", pkg)
	}
	for name, page := range pages(t) {
		for _, b := range blocksOf(page) {
			if b.language != "go" || strings.Contains(b.code, "\npackage main\n") { // the tutorial's files are run
				continue
			}
			code := strings.ReplaceAll(b.code, "pb.Chunk", "pb.ServerResponse")
			if !regexp.MustCompile(`(?m)^func `).MatchString(code) {
				code = "func _() error {\n" + code + "}"
			}
			file, err := parser.ParseFile(files, path.Base(name), header+givens+code, 0)
			require.NoError(t, err, b.code)
			config := types.Config{Importer: packages, Error: func(err error) { assert.Regexp(t, excerpted, err.Error(), b.code) }}
			_, _ = config.Check("snippet", files, []*ast.File{file}, nil) // Error has seen each
			checked++
		}
	}
	assert.Greater(t, checked, 20)
}

func TestNamesInTheTextExist(t *testing.T) {
	packages := newImporter(t, token.NewFileSet())
	scopes := map[string]*types.Scope{}
	for _, name := range imports {
		pkg, err := packages.Import(name)
		require.NoError(t, err)
		scopes[pkg.Name()] = pkg.Scope()
	}
	for path, page := range pages(t) {
		for _, name := range matches("`\\*?([a-z]+(?:\\.[A-Z]\\w*)+)", fence.ReplaceAllString(page, "")) {
			parts := strings.Split(name, ".")
			scope, known := scopes[parts[0]]
			if !known {
				continue
			}
			object := scope.Lookup(parts[1])
			if object != nil && len(parts) > 2 {
				object, _, _ = types.LookupFieldOrMethod(object.Type(), true, nil, parts[2])
			}
			assert.NotNil(t, object, "%s names %s", path, name)
		}
	}
}
