#include "base/threads.h"

#include <omp.h>

#include <algorithm>

#include "offramp/error.h"

namespace offramp {

int resolve_threads(int threads) {
  if (threads < 0) throw InputError("threads is ", threads, "; expected 1 or more, or 0 for the default");
  // More threads than cores would only take turns at spinning.
  return threads == 0 ? omp_get_num_procs() : std::min(threads, omp_get_num_procs());
}

ThreadScope::ThreadScope(int threads) : previous_(omp_get_max_threads()) {
  omp_set_num_threads(resolve_threads(threads));
}

ThreadScope::~ThreadScope() { omp_set_num_threads(previous_); }

}  // namespace offramp
