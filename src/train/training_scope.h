#pragma once

#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include "ops/thread_scope.h"

namespace offramp {

/// LibTorch's settings for a training call, whatever the caller's were. Each step turns gradients on for
/// itself.
struct TrainingScope {
  explicit TrainingScope(int thread_count) : threads(thread_count) {}
  ThreadScope threads;
  c10::InferenceMode inference{false};
  c10::NoGradGuard no_gradients;
};

}  // namespace offramp
