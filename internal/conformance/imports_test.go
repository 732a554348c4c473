package conformance

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPackagesImportOnlyWhatTheyNeed(t *testing.T) {
	const self = "github.com/tablewire/tablewire"
	protobuf := []string{"google.golang.org/protobuf"}
	const scratch = "github.com/valyala/bytebufferpool"
	arrow := []string{"github.com/apache/arrow-go", "github.com/goccy/go-json", "github.com/google/", "github.com/klauspost/", "github.com/pierrec/lz4", "github.com/stoewer/go-strcase", "github.com/zeebo/xxh3", "golang.org/x/", "google.golang.org/protobuf"}
	allowed := map[string][]string{
		"databuffer":          nil,
		"datatable":           nil,
		"datatable/param":     nil,
		"datatable/sqltable":  nil,
		"datatable/tablejson": {"golang.org/x/text"},
		"datatable/tablecsv":  nil,
		"httpserver":          append([]string{"github.com/klauspost/compress", "golang.org/x/text"}, protobuf...),
		"arrowtable":          arrow,
		"flightserver":        append([]string{"google.golang.org/"}, arrow...),
		"sched":               nil,
		"sched/gate":          nil,
		"sched/prommetrics":   append([]string{"github.com/prometheus/", "github.com/beorn7/perks", "github.com/cespare/xxhash", "github.com/munnerz/goautoneg", "golang.org/x/sys"}, protobuf...),
		"sched/etcdtopic":     {"go.etcd.io/", "go.uber.org/", "google.golang.org/", "golang.org/x/", "github.com/coreos/", "github.com/golang/protobuf", "github.com/grpc-ecosystem/"},
		"failover":            nil,
		"compat":              nil,
		"transport":           append([]string{scratch}, protobuf...),
		"transport/pinot":     append([]string{"github.com/apache/thrift", scratch}, protobuf...),
		"grpcstream":          append([]string{"google.golang.org/", "golang.org/x/"}, protobuf...),
	}
	for pkg, prefixes := range allowed {
		out, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", self+"/"+pkg).Output()
		require.NoError(t, err)
		modules := slices.Compact(slices.Sorted(strings.FieldsSeq(string(out))))
		require.Contains(t, modules, self)
		for _, module := range modules {
			ok := module == self || slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(module, p) })
			assert.True(t, ok, "%s depends on %s", pkg, module)
		}
	}
}
