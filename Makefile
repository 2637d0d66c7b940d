LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)/golangci-lint
VULN_VERSION := v1.10.0
STACK := go run ./internal/dev/cmd/stack

# Engines: es7, es8, es9, os2, os3.
ENGINE ?= es8
TEST_ENGINES ?= os3,es8
OTHER_ENGINES ?= es7,es9,os2
PACKAGES ?= ./...
CONTAINER_TOOL ?= docker
IMAGE ?= kebridge
PREFIX ?= /usr/local
DIST ?= dist
ARCHES ?= $(shell go env GOHOSTARCH)
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || git log -1 --format=v0.0.0-g%h 2>/dev/null || echo v0.0.0)

.DEFAULT_GOAL := help
.PHONY: help build install dist schema demo stack fetch lint vuln test test-engines test-install chaos bench image image-test

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/kebridge
	go build -trimpath -o bin/kebridge ./cmd/kebridge

install: build ## Copy the binary to PREFIX/bin
	install -d "$(PREFIX)/bin"
	install bin/kebridge "$(PREFIX)/bin"

dist: ## Build a release archive and checksums in dist/ (ARCHES='amd64 arm64' for both)
	deploy/dist.sh "$(DIST)" "$(VERSION)" $(ARCHES)

schema: ## Write config.schema.json again, after a change to a setting
	go run ./cmd/kebridge schema >config.schema.json

demo: build ## Follow an order from a real Kafka to a real engine (ARGS=--ui for the page)
	go run ./internal/dev/cmd/demo --engine $(ENGINE) --binary bin/kebridge $(ARGS)

stack: ## Start Kafka and an engine, and leave them up until Ctrl-C
	$(STACK) up --engine $(ENGINE)

# The shell names what is missing at once, where the stack would first have to be compiled.
fetch: ## Download the servers and tools that the tests need
	@lacks() { ! command -v "$$1" >/dev/null; }; missing=; \
	for program in go $(CC) java mvn micromamba; do lacks $$program && missing="$$missing $$program"; done; \
	for program in chromium promtool; do lacks $$program && lacks apt-get && missing="$$missing $$program"; done; \
	[ -z "$$missing" ] || { echo "The tests need these on the PATH, and cannot fetch them:$$missing. See docs/development.md." >&2; exit 1; }
	$(STACK) fetch --engine $(TEST_ENGINES)

lint: $(LINT) ## Run golangci-lint and go vet
	$(LINT) run --allow-serial-runners $(PACKAGES)
	go vet $(PACKAGES)
	@! go list -deps -f '{{if .CgoFiles}}{{.ImportPath}} needs cgo, which an indexer must be able to do without{{end}}' ./transform ./bridge/pipeline | grep .

vuln: ## Look for known vulnerabilities with govulncheck (needs the network)
	go run golang.org/x/vuln/cmd/govulncheck@$(VULN_VERSION) $(PACKAGES)

# -count=1, because Go's test cache sees neither the servers nor the binary that tests build.
test: fetch lint ## Lint, and run every test with the race detector against real servers
	$(STACK) exec --engine $(TEST_ENGINES) -- go test -race -count=1 -parallel 4 -timeout 40m $(ARGS) $(PACKAGES)

test-engines: ## Run the TestEngines tests on the other engine releases
	$(STACK) exec --engine $(OTHER_ENGINES) -- go test -race -count=1 -parallel 4 -timeout 20m -run '^TestEngines' $(ARGS) $(PACKAGES)

test-install: ## Install from the archive, from a git URL and as an embedder, and run each
	KEBRIDGE_TEST_INSTALL=1 $(STACK) exec --engine $(ENGINE) -- go test -count=1 -timeout 20m -run '^TestInstall' $(ARGS) ./e2e

chaos: build ## Break servers and instances under load, and account for every message
	go run ./internal/dev/cmd/chaos --engine $(ENGINE) --binary bin/kebridge $(ARGS)

bench: build ## Measure kebridge beside rsyslog (ARGS=--help for options)
	go run ./internal/dev/cmd/bench --binary bin/kebridge $(ARGS)

image: ## Build the container image
	$(CONTAINER_TOOL) build --tag $(IMAGE) --build-arg VERSION=$(VERSION) $(ARGS) .

image-test: ## Build the image and an embedder's with buildah, and run them against real servers (as root)
	$(STACK) exec --engine $(ENGINE) -- deploy/test-image.sh

$(LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
