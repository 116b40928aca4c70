#pragma once

#include <functional>
#include <memory>

#include "gate/tiny_teem.h"
#include "train/staging.h"

namespace offramp {

/// Cues with their true outcomes.
struct Examples {
  /// By subject, one example after another: its cues, its outcomes and its weight.
  std::array<std::vector<float>, kSubjects> rows;
};

/// Plays a gate on `footage` as it is, and on stagings of it, and adds what the gate sees to `examples`.
/// The stored boxes stand in for the detector. Without an `exit`, it runs at random.
/// `pause` is called for each frame, and may throw.
void rehearse(const Footage& footage, const std::shared_ptr<const TinyTeem>& exit, uint64_t seed,
              const std::function<void()>& pause, Examples& examples);

}  // namespace offramp
