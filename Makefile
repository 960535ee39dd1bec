# The front door: each target installs what it lacks, then drives CMake, pytest or a script.

PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
EDGEWISE_WERROR ?= OFF

INSTALL := scripts/install_packages.sh
CONFIGURE := cmake -S . -G Ninja -DCMAKE_BUILD_TYPE=Release -DEDGEWISE_WERROR=$(EDGEWISE_WERROR) --log-level=WARNING
CTEST := ctest --output-on-failure --no-tests=error --parallel $(JOBS)
VENV := .venv/bin
PYTEST := $(VENV)/pytest --numprocesses $(JOBS)
CXX_FILES = $(shell find src include python tests examples benchmarks -name '*.c' -o -name '*.cpp' -o -name '*.hpp' -o -name '*.h')

.NOTPARALLEL:
.PHONY: all demo python packages wheel test test-full test-packages test-page test-sanitize test-threads test-clang test-vnni test-arm test-slow test-vendors fuzz bench bench-avx2 bench-import bench-accuracy bench-dataflow bench-python lint format clean help configure-tests

all: ## Build build/bin/edgewise
	@$(INSTALL) build
	$(CONFIGURE) -B build -DEDGEWISE_PYTHON=OFF
	cmake --build build --parallel $(JOBS)

demo: all ## Quantize, compile, evaluate and time a small model
	@$(INSTALL) python
	@$(PYTHON) examples/demo.py

python: configure-tests ## Build the Python package in build/python, for PYTHONPATH
	cmake --build build --parallel $(JOBS) --target _core

packages: all ## Make a .deb and a tarball in dist
	@$(INSTALL) deb
	cpack --config build/CPackConfig.cmake -B build/packages
	mkdir -p dist && cp build/packages/*.deb build/packages/*.tar.gz dist

# ccache keys a precompiled header by the one that it replaces, and every file by that header. So the wheel starts in a
# new folder, with the compiler named as CMake names it, and then shares results with a `build` that has kept its first.
wheel: | $(VENV)/pip ## Make a Python wheel in dist
	@$(INSTALL) build python-headers
	rm -rf build-wheel-*
	CXX="$${CXX:-c++}" $(VENV)/pip wheel --no-deps --wheel-dir dist --config-settings cmake.define.EDGEWISE_WERROR=$(EDGEWISE_WERROR) .

test: configure-tests ## Run the unit and end-to-end tests
	cmake --build build --parallel $(JOBS) --target all unit_tests
	$(CTEST) --test-dir build
	$(PYTEST) -m "not slow"

test-full: test test-sanitize test-threads test-clang test-vnni test-arm test-slow test-page test-packages ## Run `make test` and the eight targets below

test-sanitize: .venv/tests.installed ## Run the tests, but for the large models, under ASan and UBSan
	@$(INSTALL) build test
	$(CONFIGURE) -B build-sanitize -DEDGEWISE_BUILD_TESTS=ON -DEDGEWISE_SANITIZE=address,undefined
	cmake --build build-sanitize --parallel $(JOBS) --target edgewise run_engine edgewise_vta_simulator unit_tests
	$(CTEST) --test-dir build-sanitize
	EDGEWISE_BIN=build-sanitize/bin/edgewise $(PYTEST) tests/e2e -m "not large and not slow"

test-threads: ## Run the thread pool's tests under TSan
	@$(INSTALL) build test
	$(CONFIGURE) -B build-threads -DEDGEWISE_BUILD_TESTS=ON -DEDGEWISE_RUNTIME_ONLY=ON -DEDGEWISE_SANITIZE=thread
	cmake --build build-threads --parallel $(JOBS) --target base_test
	build-threads/bin/base_test --gtest_brief=1 --gtest_filter='ThreadPool.*' --gtest_repeat=20

test-clang: ## Check that clang++ builds everything, and that its kernels are right
	@$(INSTALL) build test clang
	$(CONFIGURE) -B build-clang -DEDGEWISE_BUILD_TESTS=ON -DCMAKE_CXX_COMPILER=clang++
	cmake --build build-clang --parallel $(JOBS) --target edgewise unit_tests
	$(CTEST) --test-dir build-clang --tests-regex runtime

test-vnni: ## Run the kernel tests on the VNNI kernels, emulated by SIMDe
	@$(INSTALL) build test simde
	$(CONFIGURE) -B build -DEDGEWISE_BUILD_TESTS=ON
	cmake --build build --parallel $(JOBS) --target emulated_vnni_test
	build/bin/emulated_vnni_test --gtest_brief=1

test-arm: all .venv/tests.installed ## Cross-compile the runtime for AArch64 and ARMv7, and run its kernel tests and engines under qemu
	@$(INSTALL) arm
	$(CONFIGURE) -B build-arm -DEDGEWISE_BUILD_TESTS=ON -DEDGEWISE_RUNTIME_ONLY=ON --toolchain cmake/aarch64-linux-gnu.cmake
	cmake --build build-arm --parallel $(JOBS) --target all kernel_test
	$(CONFIGURE) -B build-armv7 -DEDGEWISE_RUNTIME_ONLY=ON --toolchain cmake/arm-linux-gnueabihf.cmake
	cmake --build build-armv7 --parallel $(JOBS)
	$(CTEST) --test-dir build-arm --tests-regex kernels
	$(PYTEST) tests/arm

test-slow: all .venv/bench.installed ## Run the end-to-end tests that are marked slow
	$(VENV)/pytest tests/e2e -m slow

test-page: all .venv/page.installed ## Try the report's page in headless Chromium, and completion in each shell
	@$(INSTALL) page
	$(PYTEST) tests/interactive

test-packages: python packages wheel ## Install each package outside the checkout, build the examples, and run the manual
	@$(INSTALL) arm
	EDGEWISE_WERROR=$(EDGEWISE_WERROR) $(VENV)/pytest tests/packages

test-vendors: all .venv/tests.installed .venv-akida/installed .venv-tensorrt/installed ## Try exports on the vendors' own tools, which take 5 GB
	$(VENV)/pytest tests/vendors

fuzz: all .venv/tests.installed ## Fuzz each parser for 20 minutes, under ASan and UBSan
	@$(INSTALL) clang fuzz
	$(CONFIGURE) -B build-fuzz -DEDGEWISE_FUZZ=ON -DEDGEWISE_SANITIZE=address,undefined -DCMAKE_CXX_COMPILER=clang++
	cmake --build build-fuzz --parallel $(JOBS) --target fuzzer
	$(VENV)/python -m tests.fuzz $(FUZZ_FLAGS)

bench: all .venv/bench.installed ## Measure speed, loading and memory beside ONNX Runtime and OpenVINO
	@$(INSTALL) bench
	$(VENV)/python -m benchmarks.compare_peers $(BENCH_FLAGS)

bench-avx2: all .venv/bench.installed ## The same, with AVX-512 and VNNI hidden from all three
	@$(INSTALL) bench
	$(CXX) -std=c++20 -O2 -shared -fPIC benchmarks/peers/as_avx2.cpp -o build/as_avx2.so
	LD_PRELOAD=$(CURDIR)/build/as_avx2.so $(VENV)/python -m benchmarks.compare_peers --tables speed $(BENCH_FLAGS)

bench-import: all .venv/bench.installed ## Check real models, and `simplify` beside onnxslim and onnxsim
	@$(INSTALL) bench
	$(VENV)/python -m benchmarks.large_graphs
	$(VENV)/python -m benchmarks.real_models $(BENCH_FLAGS)

bench-accuracy: all .venv/bench.installed ## Measure int8's accuracy beside ONNX Runtime's quantizer and NNCF
	@$(INSTALL) bench
	$(VENV)/python -m benchmarks.accuracy $(BENCH_FLAGS)

bench-dataflow: all .venv/bench.installed ## Time the dataflow mapper, and set its modelled frame rates beside Hailo's
	$(VENV)/python -m benchmarks.dataflow $(BENCH_FLAGS)

bench-python: all python ## Measure what calling an engine from Python adds to a run
	PYTHONPATH=build/python $(VENV)/python -m benchmarks.python_overhead

lint: configure-tests .venv/lint.installed ## Check formatting, includes, types and clang-tidy's findings
	@$(INSTALL) lint
	@echo clang-format --dry-run --Werror ...
	@clang-format --dry-run --Werror $(CXX_FILES)
	$(VENV)/python -m scripts.check_includes
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy
	$(VENV)/pytest --quiet tests/lint
	$(VENV)/python -m scripts.run_clang_tidy --build build --jobs $(JOBS)

format: .venv/lint.installed ## Format the C++ and Python sources
	@$(INSTALL) lint
	@echo clang-format -i ...
	@clang-format -i $(CXX_FILES)
	$(VENV)/ruff check --quiet --select I --fix
	$(VENV)/ruff format

clean: ## Remove the build folders
	rm -rf build build-sanitize build-threads build-clang build-fuzz build-arm build-armv7 build-wheel-* dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' Makefile

configure-tests: .venv/tests.installed
	@$(INSTALL) build test python-headers
	$(CONFIGURE) -B build -DEDGEWISE_BUILD_TESTS=ON -DEDGEWISE_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/python

$(VENV)/pip:
	@$(INSTALL) venv
	$(PYTHON) -m venv .venv

.venv/%.installed: requirements/%.txt requirements/tests.txt | $(VENV)/pip
	$(VENV)/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

# A vendor's tools pin versions of their own, so each has its own environment.
.venv-%/installed: requirements/%.txt
	@$(INSTALL) venv
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
