# The everyday commands. All but plain `make` first install what they lack, and say so.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all set-up demo test test-torch test-wheel test-gpu test-sanitized test-races fuzz bench lint format package install clean help

# $(call build,FOLDER,CMAKE FLAGS,TARGET)
define build
@scripts/configure $(1) $(2) $(CMAKE_FLAGS)
@cmake --build $(1) --parallel $(JOBS) --target $(3)
endef
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error

all: export HEDDLE_NO_INSTALL ?= 1
all: ## build build/bin/heddle
	@scripts/install-packages build
	$(call build,$(BUILD),,all)

set-up:
	@scripts/install-packages build
	@scripts/configure $(BUILD) $(CMAKE_FLAGS)

demo: set-up all ## build, then run an example on the CPU
	$(BUILD)/bin/heddle run examples/vector_add.cu

test: set-up all ## run every test that needs no GPU
	@scripts/install-packages test
	@scripts/install-python-clients $(BUILD)/python
	$(CTEST) --test-dir $(BUILD)

test-torch: set-up all ## run the Python tests with PyTorch and Triton too, a download of some GB
	@scripts/install-packages test
	@scripts/install-python-clients $(BUILD)/python-torch torch
	$(BUILD)/lit --param clients=$(abspath $(BUILD))/python-torch tests/programs/python

test-wheel: set-up ## build the wheel, and run an example from it and from a git URL
	@scripts/install-packages test
	scripts/try-wheel $(BUILD)


test-gpu: set-up all ## run the tests that need an NVIDIA GPU
	@scripts/install-packages test
	$(BUILD)/lit --param gpu=1 --workers 1 tests/programs

test-sanitized: ## run the unit tests under AddressSanitizer and UndefinedBehaviorSanitizer
	@scripts/install-packages build
	$(call build,$(BUILD)-sanitized,-DHEDDLE_SANITIZE=address$(comma)undefined \
	       -DCMAKE_BUILD_TYPE=Debug,unit_tests)
	$(CTEST) --test-dir $(BUILD)-sanitized --label-regex unit
comma := ,

test-races: set-up all ## run programs with many threads under ThreadSanitizer
	@scripts/install-packages test
	$(call build,$(BUILD),,races)
	$(BUILD)/lit --param races=1 --workers $(JOBS) tests/programs/races

fuzz: set-up all ## hold the compiler to the host on KERNELS fresh random kernels (default 500)
	scripts/fuzz $(BUILD) $(or $(KERNELS),500) $(SEED)

bench: set-up all ## measure Heddle beside PoCL and plain C
	@scripts/install-packages bench
	@rm -f $(BUILD)/configured-with # so that CMake looks for OpenCL again
	$(call build,$(BUILD),,bench)

lint: ## check formatting, and run clang-tidy, ShellCheck, ruff and mypy
	@scripts/install-packages build lint
	@scripts/configure $(BUILD) $(CMAKE_FLAGS)
	@scripts/lint $(BUILD) $(JOBS)

format: ## reformat the sources
	@scripts/install-packages lint
	@scripts/lint --fix

package: set-up all ## make a .deb and a tarball in build/
	@scripts/install-packages package
	$(call build,$(BUILD),,package)

install: all ## install under PREFIX (default /usr/local)
	cmake --install $(BUILD) $(if $(PREFIX),--prefix "$(PREFIX)")

clean: ## remove what was built
	rm -rf $(BUILD) $(BUILD)-sanitized

help: ## list these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s%s\n", $$1, $$2 }' Makefile
