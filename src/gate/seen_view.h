#pragma once

#include <vector>

#include "track/motion_frame.h"

namespace offramp {

/// By cell, how far a frame differs from what the detector has seen there, in grey levels.
struct Change {
  Floats levels;
  Floats solid;  ///< Even if the picture has slipped or blurred by a few pixels.
  Floats edges;  ///< Light and shadow leave these nearly as they were.
  Floats colour;

  /// Keeps whichever of two views is the more alike in each cell.
  void lower_to(const Change& other);
};

/// The scene as the detector last saw each part of it.
class SeenView {
 public:
  explicit SeenView(const MotionFrame& frame);

  /// The detector has seen `regions` of the frame. What it found there has left the boxes `vacated`.
  void update(const MotionFrame& frame, const std::vector<Box>& regions, const std::vector<Box>& vacated);
  /// Shake and exposure are taken out. `watched` is the share of each cell in which changes count.
  Change change_in(const MotionFrame& frame, const Floats& watched) const;
  float exposure() const { return exposure_; }

 private:
  void move_to(const MotionFrame& frame);

  Grey luma_, blue_, red_, slack_, wide_slack_;
  Eigen::Vector2f camera_;
  float exposure_;
};

}  // namespace offramp
