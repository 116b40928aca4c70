#pragma once

#include <omp.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <vector>

#include "offramp/progress.h"

namespace offramp {

constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }

/// One inside another task, so that a batch can give each core an image of its own.
inline int available_threads() { return omp_in_parallel() != 0 ? 1 : omp_get_max_threads(); }

/// Runs `task(0)` to `task(count - 1)` on the OpenMP threads.
/// Each thread starts on its own run of them, whose data it is likely to have from the layer before. It then
/// helps the others, because the decoder may hold one of the cores for a while.
template <class Task>
void parallel_tasks(int64_t count, const Task& task) {
  if (count == 1 || available_threads() == 1) {
    for (int64_t index = 0; index < count; ++index) task(index);
    return;
  }
  std::exception_ptr failure;
  struct alignas(64) Share {
    std::atomic<int64_t> taken;
  };
  const int threads = available_threads();
  std::vector<Share> shares(threads);
#pragma omp parallel
  for (int turn = 0; turn < threads; ++turn) {
    const int owner = (omp_get_thread_num() + turn) % threads;
    const int64_t begin = count * owner / threads;
    const int64_t end = count * (owner + 1) / threads;
    for (int64_t index = begin + shares[owner].taken++; index < end; index = begin + shares[owner].taken++) {
      try {
        task(index);
      } catch (...) {
#pragma omp critical
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// Runs `task(begin, end)` over [0, count) in pieces of `grain`.
template <class Task>
void parallel_ranges(int64_t count, int64_t grain, const Task& task) {
  parallel_tasks(ceil_div(count, grain), [&](int64_t piece) {
    const int64_t begin = piece * grain;
    task(begin, begin + grain < count ? begin + grain : count);
  });
}

/// For many long tasks: reports between groups of them, on the calling thread.
template <class Task>
void parallel_with_progress(const std::string& name, int64_t count, const Progress& progress,
                            const Task& task) {
  const int64_t group = int64_t{16} * available_threads();
  for (int64_t first = 0; first < count; first += group) {
    progress(name, first, count);
    parallel_tasks(first + group < count ? group : count - first,
                   [&](int64_t index) { task(first + index); });
  }
}

}  // namespace offramp
