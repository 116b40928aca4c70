#pragma once

#include "base/threads.h"

namespace offramp {

/// As `resolve_threads`, but 0 gives LibTorch's current count. It also readies the calling thread for a
/// `ThreadScope`, whose team size LibTorch's first call on a thread would undo.
int torch_threads(int threads);

}  // namespace offramp
