# A thin front on CMakePresets.json. docs/development.md describes the targets and variables.
PRESET ?= release
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
SEED ?= 1
EVENTS ?= 1000000
FUZZ_TARGETS ?= annotations calls manifests scenarios
FUZZ_SECONDS ?= 600

BUILD_DIR = $(if $(filter release,$(PRESET)),build,build-$(PRESET))
SETUP = bash cmake/setup.sh
COMPILE = cmake --build --preset $(PRESET) --parallel $(JOBS)
SOURCES = git ls-files -z --cached --others --exclude-standard --

BIN = $(CURDIR)/$(BUILD_DIR)/bin
CONTROL_PLANE = $(CURDIR)/build/control-plane
PEERS ?= kueue volcano kai
HOST_MODULES = $(dir $(wildcard capi/go/internal/*/go.mod capi/go/*/go.mod bench/peers/go.mod))
HOSTS_GO = bash cmake/hosts-go.sh
# A static binary cannot use glibc's resolver. Every command has the tags, so Kubernetes compiles once.
TAGS = -tags netgo,osusergo
VERSION = $(shell sed -n 's/^project.gangfit VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
STATIC = -ldflags '-s -w -X main.release=$(VERSION) -linkmode external -extldflags -static'
DOCKER ?= docker
REGISTRY ?= registry.example.com
IMAGE_TAG ?= $(VERSION)

.PHONY: build configure demo package test test-sanitized test-threads test-abi record-abi test-packages
.PHONY: test-allocations test-conda test-page fuzz simulate bench bench-reading hosts images test-hosts bench-hosts compare e2e lint format clean
.NOTPARALLEL:

build: configure
	$(COMPILE)

configure:
	@$(SETUP) build
	cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_FLAGS)

demo: configure
	$(COMPILE) --target bin/gangfit
	$(BUILD_DIR)/bin/gangfit plan examples/samples/cluster.yaml examples/samples/prefill-decode.yaml

package: configure
	$(COMPILE) --target bin/gangfit gangfit_c gangfit_c_static
	rm -rf $(BUILD_DIR)/package
	cpack --config $(BUILD_DIR)/CPackConfig.cmake -B $(BUILD_DIR)/package

test: build
	@$(SETUP) go
	ctest --preset $(PRESET) --parallel $(JOBS)
	go test -race ./...

# make test fails a sample of the allocations. This also fails every call stack that allocates.
test-allocations: configure
	$(COMPILE) --target gangfit_replay_corpus
	printf '%s\n' $(FUZZ_TARGETS) | xargs -I {} -P $(JOBS) $(BIN)/gangfit_replay_corpus {} 200 stacks

test-sanitized:
	@$(SETUP) clang
	$(MAKE) PRESET=asan build
	ctest --preset asan --parallel $(JOBS)

test-threads:
	$(MAKE) PRESET=tsan configure
	cmake --build --preset tsan --parallel $(JOBS) --target gangfit_simulation core_test
	ctest --preset tsan --tests-regex simulation_threads
	build-tsan/bin/core_test '[threads]'

test-abi record-abi: configure
	@$(SETUP) abi
	$(COMPILE) --target gangfit_c
	bash tests/abi/check.sh $(BUILD_DIR)/capi/libgangfit.so $(if $(filter record-abi,$@),record)

test-packages: package
	@$(SETUP) go packages
	JOBS=$(JOBS) bash tests/packages/run.sh $(BUILD_DIR)/package/*.tar.gz

test-conda:
	test -d .cache/conda || micromamba create -y -q -p $(CURDIR)/.cache/conda -c conda-forge \
	  benchmark catch2 eigen fmt libabseil nlohmann_json re2 yaml
	$(MAKE) PRESET=conda build
	ctest --preset conda --parallel $(JOBS)

fuzz:
	@$(SETUP) clang
	$(MAKE) PRESET=fuzz configure
	cmake --build --preset fuzz --parallel $(JOBS) --target gangfit_fuzz
	printf '%s\n' $(FUZZ_TARGETS) | xargs -n 1 -P $(JOBS) bash tests/fuzz/run.sh build-fuzz $(FUZZ_SECONDS)

test-page: configure
	@$(SETUP) page
	$(COMPILE) --target bin/gangfit
	cd tests/page && npm ci --ignore-scripts --no-audit --no-fund
	cd tests/page && GANGFIT="$(BIN)/gangfit" CHROMIUM="$$(command -v chromium)" npm test

simulate: configure
	$(COMPILE) --target gangfit_simulation
	$(BUILD_DIR)/bin/gangfit_simulation events $(SEED) $(EVENTS)

bench: configure
	$(COMPILE) --target gangfit_bench
	$(BUILD_DIR)/bin/gangfit_bench $(BENCH_FLAGS)

bench-reading: configure
	$(COMPILE) --target bin/gangfit gangfit_reading
	$(BUILD_DIR)/bin/gangfit_reading $(BUILD_DIR)/bin/gangfit 5000

hosts:
	@$(SETUP) build go
	$(HOSTS_GO) -C capi/go/volcano build $(TAGS) $(STATIC) -o "$(BIN)/" ./cmd/gangfit-volcano
	$(HOSTS_GO) -C capi/go/kai build $(TAGS) $(STATIC) -o "$(BIN)/" ./cmd/gangfit-kai
	bash cmake/check-static.sh "$(BIN)/gangfit-volcano" "$(BIN)/gangfit-kai"

images: hosts
	set -e; for host in volcano kai; do \
	  $(DOCKER) build --file examples/hosts/Dockerfile --build-arg HOST=$$host \
	    --tag $(REGISTRY)/gangfit-$$host:$(IMAGE_TAG) "$(BIN)"; \
	done

# The vet within go test would analyse all of Kubernetes a second time.
test-hosts:
	@$(SETUP) build go
	set -e; for module in $(HOST_MODULES); do \
	  $(HOSTS_GO) -C $$module vet $(TAGS) ./...; \
	  $(HOSTS_GO) -C $$module test $(TAGS) -vet=off -count=1 $(GO_TEST_FLAGS) ./...; \
	done
	set -e; for peer in $(PEERS); do $(HOSTS_GO) -C bench/peers/$$peer vet $(TAGS) .; done

bench-hosts:
	@$(SETUP) build go
	set -e; for module in $(HOST_MODULES); do \
	  $(HOSTS_GO) -C $$module test $(TAGS) -vet=off -run '^$$' -bench . $(GO_TEST_FLAGS) ./...; \
	done

# Everything is built before anything is timed.
compare: configure
	@$(SETUP) go compare
	$(COMPILE) --target gangfit_bench
	set -e; for peer in $(PEERS); do \
	  $(HOSTS_GO) -C bench/peers/$$peer build $(TAGS) -o "$(BIN)/compare-$$peer" .; \
	done
	set -e; for peer in $(PEERS); do "$(BIN)/compare-$$peer" >"$(BIN)/../compare-$$peer.json"; done
	$(HOSTS_GO) -C bench/peers run ./report "$(BIN)/.." $(PEERS:%="$(BIN)/../compare-%.json")
	$(BIN)/gangfit_bench --benchmark_filter=Load/131 --benchmark_repetitions=5 \
	  --benchmark_enable_random_interleaving=true --benchmark_display_aggregates_only=true

e2e: configure hosts
	@bash cmake/control-plane.sh "$(CONTROL_PLANE)"
	$(COMPILE) --target bin/gangfit
	$(HOSTS_GO) -C tests/e2e build $(TAGS) -o "$(BIN)/" k8s.io/kubernetes/cmd/kubectl
	$(HOSTS_GO) -C tests/e2e vet $(TAGS) ./...
	PATH="$(BIN):$$PATH:$(CONTROL_PLANE)/bin" \
	  $(HOSTS_GO) -C tests/e2e test $(TAGS) -vet=off -count=1 -timeout 30m -v $(GO_TEST_FLAGS) ./...

# With -race, go vet reuses the C++ that `make test` compiled.
lint: configure
	@$(SETUP) go lint
	$(SOURCES) '*.h' '*.c' '*.cc' | xargs -0 clang-format --dry-run --Werror
	@unformatted=$$($(SOURCES) '*.go' | xargs -0 gofmt -d) && test -z "$$unformatted" || { echo "$$unformatted"; exit 1; }
	go vet -race ./...
	$(HOSTS_GO) run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
	run-clang-tidy -quiet -p $(BUILD_DIR) -j $(JOBS) '^(?!.*/catch_main\.cc$$)'

format:
	@$(SETUP) go lint
	$(SOURCES) '*.h' '*.c' '*.cc' | xargs -0 clang-format -i
	$(SOURCES) '*.go' | xargs -0 gofmt -w

clean:
	rm -rf build build-*
