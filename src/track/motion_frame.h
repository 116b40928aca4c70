#pragma once

#include <deque>

#include "track/small_frame.h"

namespace offramp {

/// A small frame, with what the frames before it tell about it.
struct MotionFrame : SmallFrame {
  explicit MotionFrame(SmallFrame small) : SmallFrame(std::move(small)) {}

  /// Differences up to this many grey levels are noise.
  int noise_floor() const { return std::min(static_cast<int>(5 + 2 * noise), 64); }

  int64_t index = 0;
  double time = 0;
  bool starts_scene = false;  ///< It does not continue the last frame.
  // Since the scene began.
  Eigen::Vector2f camera{0, 0};  ///< How far the whole picture has moved.
  float exposure = 0;            ///< The logarithm of how much brighter it has become.

  float camera_step = 0;  ///< Pixels since the last frame.
  float noise = 0;        ///< The usual difference between two frames, in grey levels.
  Grey foreground{};      ///< Its difference from the background.
  Floats foreground_cells{}, motion_cells{};
};

/// Consecutive frames.
class FrameWindow {
 public:
  const MotionFrame& operator[](int64_t index) const { return frames_[index - first().index]; }
  const MotionFrame& first() const { return frames_.front(); }
  const MotionFrame& last() const { return frames_.back(); }
  bool empty() const { return frames_.empty(); }

  void push(MotionFrame frame) { frames_.push_back(std::move(frame)); }
  void drop_before(int64_t index) {
    while (!empty() && first().index < index) frames_.pop_front();
  }

 private:
  std::deque<MotionFrame> frames_;
};

}  // namespace offramp
