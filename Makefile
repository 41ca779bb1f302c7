# A thin front on CMakePresets.json. docs/development.md describes the targets and variables.
PRESET ?= release
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

BUILD_DIR = $(if $(filter release,$(PRESET)),build,build-$(PRESET))
SETUP = bash cmake/setup.sh
COMPILE = cmake --build --preset $(PRESET) --parallel $(JOBS)
SOURCES = git ls-files -z --cached --others --exclude-standard --

.PHONY: build configure demo test bench lint format clean
.NOTPARALLEL:

build: configure
	$(COMPILE)

configure:
	@$(SETUP) build
	cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_FLAGS)

demo: configure
	$(COMPILE) --target bin/gangfit
	$(BUILD_DIR)/bin/gangfit plan examples/samples/cluster.yaml examples/samples/prefill-decode.yaml

test: build
	@$(SETUP) go
	ctest --preset $(PRESET) --parallel $(JOBS)
	go test -race ./...

bench: configure
	$(COMPILE) --target gangfit_bench
	$(BUILD_DIR)/bin/gangfit_bench $(BENCH_FLAGS)

# With -race, go vet reuses the C++ that `make test` compiled.
lint: configure
	@$(SETUP) go lint
	$(SOURCES) '*.h' '*.c' '*.cc' | xargs -0 clang-format --dry-run --Werror
	@unformatted=$$(gofmt -d .) && test -z "$$unformatted" || { echo "$$unformatted"; exit 1; }
	go vet -race ./...
	run-clang-tidy -quiet -p $(BUILD_DIR) -j $(JOBS) '^(?!.*/catch_main\.cc$$)'

format:
	@$(SETUP) go lint
	$(SOURCES) '*.h' '*.c' '*.cc' | xargs -0 clang-format -i
	gofmt -w .

clean:
	rm -rf build build-asan build-tsan
