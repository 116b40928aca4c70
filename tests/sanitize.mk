# The sanitizers and the fuzzer, each in a build folder of its own. docs/testing.md describes them.

FUZZ_SECONDS ?= 30
FUZZ_TARGETS ?= $$(build/address/bin/offramp_fuzz)
SANITIZE_PACKAGES := clang-22 libclang-rt-22-dev libomp-22-dev llvm-22 libgtest-dev libgmock-dev libbenchmark-dev

.PHONY: sanitize sanitize-address sanitize-thread fuzz

sanitize: sanitize-address sanitize-thread

sanitize-address: build/address/build.ninja
	cmake --build build/address -j $(JOBS) --target offramp_tests
	UBSAN_OPTIONS=print_stacktrace=1 build/address/bin/offramp_tests

# Archer tells ThreadSanitizer of OpenMP's barriers.
# LibTorch, FFmpeg and libcurl are not instrumented, so ThreadSanitizer would see some of their accesses to
# memory without the atomics that order them.
sanitize-thread: build/thread/build.ninja
	cmake --build build/thread -j $(JOBS) --target offramp_tests
	OMP_TOOL_LIBRARIES=$$(clang++-22 -print-file-name=libarcher.so) TSAN_OPTIONS=ignore_noninstrumented_modules=1 \
		build/thread/bin/offramp_tests --gtest_filter='Threads*'

fuzz: build/address/build.ninja
	cmake --build build/address -j $(JOBS) --target offramp_fuzz
	for target in $(FUZZ_TARGETS); do \
		TMPDIR=/dev/shm UBSAN_OPTIONS=print_stacktrace=1 build/address/bin/offramp_fuzz $$target \
			build/fuzz/$$target -artifact_prefix=build/fuzz/$$target- -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

build/address/build.ninja build/thread/build.ninja: | .venv/run.stamp
	@cmake/install-packages $(SANITIZE_PACKAGES)
	cmake -B $(@D) -G Ninja -DOFFRAMP_SANITIZE=$(notdir $(@D)) -DOFFRAMP_DEVELOP=ON -DCMAKE_CXX_COMPILER=clang++-22 \
		-DCMAKE_CXX_FLAGS=$(GCC_FOR_CLANG) \
		-DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" --log-level=WARNING
