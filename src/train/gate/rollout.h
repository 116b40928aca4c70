#pragma once

#include <functional>
#include <memory>

#include "gate/scheduler.h"
#include "train/gate/augmentation.h"

namespace offramp {

/// Features with their true outcomes.
struct Examples {
  /// By subject, one example after another: its features, its outcomes and its weight.
  std::array<std::vector<float>, kSubjects> rows;
};

/// A stream whose detector is its stored boxes.
struct Replay {
  std::function<SmallFrame(int index)> frame_at;
  const std::vector<double>& times;
  const Timeline& boxes;
  Lookahead lookahead{};
  std::optional<RegionGrid> grid{};  ///< With one, a region is taken to give the stored boxes that lie in it.
  float crop_severity = 1;           ///< How much their scores then differ, where 1 is as YOLO11n's do.
};

void play(const Replay& replay, DetectorScheduler& scheduler,
          const std::function<void(const DetectorScheduler::Result&)>& receive);

/// Plays a gate on `footage` as it is, and on augmentations of it, and adds what the gate sees to `examples`.
/// The stored boxes stand in for the detector. Without an `exit`, it runs at random.
/// `pause` is called for each frame, and may throw.
void roll_out(const Footage& footage, const std::shared_ptr<const TinyTeem>& exit, uint64_t seed,
              const std::function<void()>& pause, Examples& examples);

}  // namespace offramp
