LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)/golangci-lint
STACK := go run ./internal/tools/stack

# Engines: es7, es8, es9, os2, os3.
ENGINE ?= es8
TEST_ENGINES ?= os3,es8
OTHER_ENGINES ?= es7,es9,os2
PACKAGES ?= ./...
CONTAINER_TOOL ?= docker
IMAGE ?= kebridge

.DEFAULT_GOAL := help
.PHONY: help build demo stack lint test test-engines bench image image-test

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/kebridge
	go build -trimpath -o bin/kebridge ./cmd/kebridge

demo: build ## Move sample events from a real Kafka to a real engine, and search them
	go run ./internal/tools/demo --engine $(ENGINE) --binary bin/kebridge

stack: ## Start Kafka and an engine, and leave them up until Ctrl-C
	$(STACK) up --engine $(ENGINE)

lint: $(LINT) ## Run golangci-lint and go vet
	$(LINT) run --allow-serial-runners $(PACKAGES)
	go vet $(PACKAGES)

# -count=1, because Go's test cache sees neither the servers nor the binary that tests build.
test: lint ## Lint, and run every test with the race detector against real servers
	$(STACK) exec --engine $(TEST_ENGINES) -- go test -race -count=1 $(ARGS) $(PACKAGES)

test-engines: ## Run the TestEngines tests on the other engine releases
	$(STACK) exec --engine $(OTHER_ENGINES) -- go test -race -count=1 -run '^TestEngines' $(ARGS) $(PACKAGES)

bench: build ## Measure kebridge beside rsyslog (ARGS=--help for options)
	go run ./internal/tools/bench --binary bin/kebridge $(ARGS)

image: ## Build the container image
	$(CONTAINER_TOOL) build --tag $(IMAGE) $(ARGS) .

image-test: ## Build the image with buildah and run it against real servers (as root)
	$(STACK) exec --engine $(ENGINE) -- deploy/test-image.sh

$(LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
