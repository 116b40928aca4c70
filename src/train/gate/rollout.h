#pragma once

#include <functional>
#include <memory>

#include "gate/tiny_teem.h"
#include "train/gate/augmentation.h"

namespace offramp {

/// Features with their true outcomes.
struct Examples {
  /// By subject, one example after another: its features, its outcomes and its weight.
  std::array<std::vector<float>, kSubjects> rows;
};

/// Plays a gate on `footage` as it is, and on augmentations of it, and adds what the gate sees to `examples`.
/// The stored boxes stand in for the detector. Without an `exit`, it runs at random.
/// `pause` is called for each frame, and may throw.
void roll_out(const Footage& footage, const std::shared_ptr<const TinyTeem>& exit, uint64_t seed,
              const std::function<void()>& pause, Examples& examples);

}  // namespace offramp
