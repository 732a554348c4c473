# The library is the root module. The others hold what its users must not inherit.
MODULES := . $(patsubst %/go.mod,%,$(wildcard */go.mod))

# Tools are pinned here and run from the module cache, so they stay out of go.mod.
GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
APIDIFF := golang.org/x/exp/cmd/apidiff@v0.0.0-20261014143641-f0251eb4aa3e
BUF := go run github.com/bufbuild/buf/cmd/buf@v1.75.0

in_each_module = set -e; for module in $(MODULES); do (cd $$module && $(1)); done

.PHONY: demo test fuzz soak integration interop clients lint bench footprint generate apicheck cross installcheck

demo:
	go run ./cmd/tablewire demo

# Property tests draw the same cases on every run. For new ones: RAPID_SEED=0 GOFLAGS=-count=1 make test
export RAPID_SEED ?= 1

# The race detector distorts counts of allocations, and turns off the unsafe code, so both run again without it.
test:
	$(call in_each_module,go test -race ./...)
	go test -run Alloc ./...
	go test ./datatable ./internal/grpcserve ./flightserver
	go test -tags purego ./datatable ./flightserver

# Each fuzz target whose name matches FUZZ, in turn. An input that fails is saved under the
# package's testdata/fuzz, where it becomes a test. Unless it is bounded, minimizing takes most of the time.
# Go 1.26 can report "context deadline exceeded" as the time ends (go.dev/issue/75804). If no input was saved, run it again.
FUZZ ?= .
FUZZTIME ?= 5m

fuzz:
	set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do \
		for target in $$(grep -o '^func Fuzz[[:alnum:]_]*' $$file | cut -c6- | grep -E '$(FUZZ)'); do \
			(cd $$(dirname $$file) && go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x $(FUZZFLAGS)); \
		done; \
	done

# Random load and faults on every transport at once. It runs past SOAKTIME until each kind of fault
# has struck on each transport. It prints its seed, which SOAKSEED takes.
SOAKTIME ?= 10m
SOAKSEED ?= 0

soak:
	go test -race -v -count=1 -timeout 0 -run '^TestSoak$$' ./internal/conformance -soak $(SOAKTIME) -soak.seed $(SOAKSEED)

# Tests that start real servers on loopback. They need PostgreSQL, MariaDB, etcd and etcdctl installed, and a C++ compiler for DuckDB.
integration:
	go test -p 1 -tags integration ./internal/testing/...
	cd examples && go test -p 1 -tags integration ./databases ./postgres ./export ./responder
	cd examples && go test -tags duckdb_arrow ./duckdb

# Pinot's own classes against this module. It needs JDK 17 or later, and Maven.
INTEROP := testdata/interop

interop: $(INTEROP)/build/classpath
	javac -encoding UTF-8 -proc:none -cp "$$(cat $<)" -d $(INTEROP)/build/classes $(INTEROP)/src/*.java
	go test -race -count=1 -tags interop ./internal/testing/interop

$(INTEROP)/build/classpath: $(INTEROP)/pom.xml
	mvn --batch-mode --quiet -f $< org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath -Dmdep.outputFile=build/classpath
	touch $@

# Other people's Flight and HTTP clients against the command. It needs Python 3.11 or later with venv,
# JDK 17 or later, Maven, curl, and PROJ's database (Debian's proj-data), which PROJ_DB may name.
CLIENTS := testdata/clients
JDBC_VERSION := 18.3.0
JDBC_DRIVER := $(CLIENTS)/build/flight-sql-jdbc-driver-$(JDBC_VERSION).jar

clients: $(CLIENTS)/build/venv/installed $(JDBC_DRIVER)
	javac -encoding UTF-8 -d $(CLIENTS)/build/classes $(CLIENTS)/Ask.java
	JDBC_DRIVER=$(CURDIR)/$(JDBC_DRIVER) go test -count=1 -tags clients ./internal/testing/clients $(CLIENTSFLAGS)

$(CLIENTS)/build/venv/installed: $(CLIENTS)/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --only-binary :all: --requirement $<
	touch $@

$(JDBC_DRIVER):
	mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
		-Dartifact=org.apache.arrow:flight-sql-jdbc-driver:$(JDBC_VERSION) -DoutputDirectory=$(@D)

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(call in_each_module,go vet ./...)
	$(call in_each_module,$(GOLANGCI_LINT) run --config $(CURDIR)/.golangci.yml ./...)

# Fails on a change since the commit BASE that would break a user of a public package.
apicheck:
	scripts/apicheck "$(or $(BASE),$(error name a commit, as in: make apicheck BASE=main))" $(APIDIFF)

PLATFORMS := linux/arm64 darwin/arm64 windows/amd64 linux/386

cross:
	set -e; for platform in $(PLATFORMS); do echo $$platform; GOOS=$${platform%/*} GOARCH=$${platform#*/} go vet ./...; done

# go get and go install of the last commit, from a git URL and from a module archive.
installcheck:
	scripts/installcheck

bench:
	cd bench && go run . -chart ../docs/latency.svg

footprint:
	cd bench && go run ./footprint

generate:
	$(BUF) generate proto --template proto/buf.gen.yaml
	$(BUF) generate bench/rowspb --template proto/buf.gen.yaml
	$(BUF) generate examples/export/exportpb --template examples/export/exportpb/buf.gen.yaml
