# The library is the root module. The others hold what its users must not inherit.
MODULES := . $(patsubst %/go.mod,%,$(wildcard */go.mod))

# Tools are pinned here and run from the module cache, so they stay out of go.mod.
GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
BUF := go run github.com/bufbuild/buf/cmd/buf@v1.75.0

in_each_module = set -e; for module in $(MODULES); do (cd $$module && $(1)); done

.PHONY: demo test integration interop lint bench footprint generate

demo:
	go run ./cmd/tablewire demo

# The second run is for the tests that count allocations, which the race detector distorts.
test:
	$(call in_each_module,go test -race ./...)
	go test -run Alloc ./...

# Tests that start real servers on loopback. They need PostgreSQL installed.
integration:
	$(call in_each_module,go test -race -tags integration ./...)

# Pinot's own classes against this module. It needs JDK 17 or later, and Maven.
INTEROP := testdata/interop

interop: $(INTEROP)/build/classpath
	javac -encoding UTF-8 -proc:none -cp "$$(cat $<)" -d $(INTEROP)/build/classes $(INTEROP)/src/*.java
	go test -race -count=1 -tags interop ./internal/interop

$(INTEROP)/build/classpath: $(INTEROP)/pom.xml
	mvn --batch-mode --quiet -f $< org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath -Dmdep.outputFile=build/classpath
	touch $@

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(call in_each_module,go vet ./...)
	$(call in_each_module,$(GOLANGCI_LINT) run --config $(CURDIR)/.golangci.yml ./...)

bench:
	cd bench && go run .

footprint:
	cd bench && go run ./footprint

generate:
	$(BUF) generate proto --template proto/buf.gen.yaml
	$(BUF) generate bench/rowspb --template proto/buf.gen.yaml
	$(BUF) generate examples/export/exportpb --template examples/export/exportpb/buf.gen.yaml
