# Sets up everything in .venv/ and build/. Plain CMake and `pip install .` work without this file.

SHELL := bash
.SHELLFLAGS := -o pipefail -c
PYTHON ?= python3
JOBS ?= $(shell nproc)
VIDEO ?= /usr/share/doc/opencv-doc/examples/data/vtest.avi
MODEL ?=
DEMO_OPTIONS ?= --classes person $(if $(MODEL),,--size 320)
# OFFRAMP_TORCH=OFF leaves out LibTorch, and with it the built-in networks.
OFFRAMP_TORCH ?= ON
RUNTIME_GROUP := $(if $(filter OFF off Off 0 NO no No N n FALSE false False,$(OFFRAMP_TORCH)),light,run)
BIN := .venv/bin
BUILD_PACKAGES := ninja-build ccache python3-venv python3-dev $(shell grep -v '^\#' cmake/debian-packages.txt)
TEST_PACKAGES := time libgtest-dev libgmock-dev libbenchmark-dev ffmpeg opencv-doc openssl procps libgl1 \
	python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-good
CONFIGURE := cmake -B build -G Ninja -DOFFRAMP_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" \
	-DCMAKE_INSTALL_PREFIX="$(CURDIR)/.venv" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_MESSAGE=NEVER \
	-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DOFFRAMP_TORCH=$(OFFRAMP_TORCH) --log-level=WARNING
# Clang would take the standard library of Debian's older GCC.
GCC_FOR_CLANG = --gcc-install-dir=$(dir $(realpath $(shell $(CXX) -print-libgcc-file-name)))
export CCACHE_BASEDIR := $(CURDIR)

.PHONY: all develop demo test wheel test-wheel test-light lint-tools lint format stubs clean
.NOTPARALLEL:

all: .venv/$(RUNTIME_GROUP).stamp
	$(CONFIGURE)
	cmake --build build -j $(JOBS) --target offramp_cli offramp_python
	cmake --install build

demo: all
	@test -e "$(VIDEO)" || test "$(origin VIDEO)" != file || cmake/install-packages opencv-doc
	@mkdir -p demo
	$(BIN)/offramp detect "$(VIDEO)" $(if $(MODEL),--model "$(MODEL)") $(DEMO_OPTIONS) \
		-o demo/annotated.mp4 -o demo/detections.jsonl 2>&1 | tee demo/summary.txt
	@echo "See demo/annotated.mp4, demo/detections.jsonl and demo/summary.txt."

develop: .venv/test.stamp
	@cmake/install-packages $(TEST_PACKAGES)
	$(CONFIGURE) -DOFFRAMP_DEVELOP=ON
	cmake --build build -j $(JOBS)
	cmake --install build

test: develop
	ctest --test-dir build --output-on-failure
	$(BIN)/pytest

# With the compiler and flags of `develop`, and a folder as deep as its own, so that the compiler's cache serves both.
BUILD_WHEEL = CXX=$${CXX:-c++} $(BIN)/pip wheel --quiet --no-deps -Ccmake.define.OFFRAMP_WERROR=ON \
	-Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache .

wheel: .venv/run.stamp
	rm -rf build-wheel dist
	$(BUILD_WHEEL) -w dist -Cbuild-dir=build-wheel

test-wheel: develop wheel
	PYTHON=$(PYTHON) tests/install/check dist/offramp-*.whl

test-light: .venv/$(RUNTIME_GROUP).stamp
	@cmake/install-packages opencv-doc time
	rm -rf build-light
	OFFRAMP_TORCH=OFF $(BUILD_WHEEL) -w build-light/dist -Cbuild-dir=build-light
	PYTHON=$(PYTHON) tests/install/check-light $(CURDIR)/build-light/dist/offramp-*.whl

lint-tools: .venv/lint.stamp
	@cmake/install-packages clang-format-22 clang-tidy-22 libomp-22-dev

lint: develop lint-tools
	clang-format-22 --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	run-clang-tidy-22 -quiet -p build -j $(JOBS) -extra-arg=$(GCC_FOR_CLANG)

format: .venv/lint.stamp
	clang-format-22 -i $(CXX_FILES)
	$(BIN)/ruff format

stubs: develop
	$(BIN)/pybind11-stubgen --exit-code -o python offramp._core

clean:
	rm -rf build build-light build-wheel dist demo

CXX_FILES = $(shell find include src bindings tests examples benchmarks -name '*.c' -o -name '*.cpp' -o -name '*.h')

.venv/created: cmake/debian-packages.txt
	@cmake/install-packages $(BUILD_PACKAGES)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	@touch $@

.venv/%.stamp: pyproject.toml | .venv/created
	$(BIN)/pip install --quiet --group $*
	@touch $@

include tests/sanitize.mk
