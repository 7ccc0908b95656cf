# `make help` lists the targets. scripts/need installs a missing program.

VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
FUZZTIME ?= 30s

# Not empty when the settings may name a server, which makes a local Postgres needless.
OTHER_DATABASE = $(FLAKETRAIL_DATABASE_URL)$(FLAKETRAIL_CONFIG)$(filter --database-url% --config%,$(ARGS))

# One set of flags for every target, so that they share the build cache.
export CGO_ENABLED ?= 0
export GOFLAGS := -trimpath -buildvcs=false $(GOFLAGS)

.PHONY: help build run demo test lint generate bench fuzz dist screenshots clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/flaketrail
	go build -ldflags '-X main.version=$(VERSION)' -o bin/flaketrail ./cmd/flaketrail

run: build ## Start the service; ARGS="..." passes flags
	@$(if $(OTHER_DATABASE),:,scripts/need postgres)
	exec bin/flaketrail serve $(ARGS)

demo: build ## Serve a simulated CI, offline; ARGS="..." passes flags
	@scripts/need postgres
	exec bin/flaketrail demo $(ARGS)

test: ## Run every test, on real Postgres and Chromium; ARGS="..." passes flags to go test
	@scripts/need postgres chromium
	go test -timeout 30m $(ARGS) ./...

lint: ## Check formatting, generated code, go vet (for macOS too) and golangci-lint
	@scripts/lint

generate: ## Generate the Go code of the templ files
	go tool templ generate -path web

bench: ## Measure each speed ratio; RUNS=folder adds real runs, BENCH=regex picks, SIZE=5000 is quick
	@scripts/need postgres ripgrep
	@FLAKETRAIL_BENCH_SIZE=$(SIZE) scripts/bench '$(or $(BENCH),Ratio)' '$(RUNS)' $(ARGS)

fuzz: ## Run each fuzz target for FUZZTIME (30s); FUZZ=regex picks targets
	@scripts/fuzz '$(FUZZTIME)' '$(FUZZ)' $(ARGS)

dist: ## Build archives and checksums for Linux and macOS in dist/; PLATFORMS="linux/amd64" picks
	@scripts/dist '$(VERSION)' $(PLATFORMS)

screenshots: ## Retake the screenshots in docs/
	@scripts/need postgres chromium
	go run ./server/internal/screenshots

clean: ## Remove bin/, dist/ and .tools/; data is never touched
	rm -rf bin dist .tools
