#pragma once

#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include "backends/native/nets/model_parts.h"
#include "backends/native/ops/torch_threads.h"

namespace offramp {

/// LibTorch's settings for a training call, whatever the caller's were. Each step turns gradients on for
/// itself.
struct TrainingScope {
  explicit TrainingScope(int thread_count) : threads(torch_threads(thread_count)) {}
  ThreadScope threads;
  c10::InferenceMode inference{false};
  c10::NoGradGuard no_gradients;
};

/// Exits are fitted on the CPU, to features that no coarse precision has touched.
inline EarlyExitModel for_training(const EarlyExitModel& model) {
  if (model.device() == Device::cpu &&
      (model.precision() == Precision::f32 || model.precision() == Precision::int16))
    return model;
  return parts_of(model).on_cpu(usual_precision(Device::cpu), parts_of(model).files);
}

}  // namespace offramp
