#include "backends/native/ops/torch_threads.h"

#include <ATen/Parallel.h>

namespace offramp {

int torch_threads(int threads) {
  const int current = at::get_num_threads();
  return resolve_threads(threads == 0 ? current : threads);
}

}  // namespace offramp
