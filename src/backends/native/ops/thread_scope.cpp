#include "backends/native/ops/thread_scope.h"

#include <ATen/Parallel.h>
#include <omp.h>

#include <algorithm>

#include "offramp/error.h"

namespace offramp {

int resolve_threads(int threads) {
  if (threads < 0) throw InputError("threads is ", threads, "; expected 1 or more, or 0 for the default");
  // More threads than cores would only take turns at spinning.
  return threads == 0 ? at::get_num_threads() : std::min(threads, omp_get_num_procs());
}

// at::set_num_threads would also change the default of every other thread in the process.
// at::get_num_threads comes first because its first call on a thread resets the team size.
ThreadScope::ThreadScope(int threads) : previous_(at::get_num_threads()) {
  omp_set_num_threads(resolve_threads(threads));
}

ThreadScope::~ThreadScope() { omp_set_num_threads(previous_); }

}  // namespace offramp
