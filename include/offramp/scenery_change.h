#pragma once

#include <span>
#include <vector>

#include "offramp/box.h"

namespace offramp {

/// The TEEM paper's tau_var.
inline constexpr float kChangeThreshold = 0.4F;

/// For each box of `before`, its partner in `after`, or -1. Boxes with track ids pair by id; the others
/// pair within their class, by the assignment with the largest total IoU.
std::vector<int> pair_boxes(std::span<const Detection> before, std::span<const Detection> after);

/// The largest motion of any object: 1 - IoU of its two boxes, or 1 if it is in only one frame.
/// An object counts only if one of its boxes scores `sure_score` or more, so that a detector's
/// doubtful boxes can stand as partners without their flicker being a change.
float largest_motion(std::span<const Detection> before, std::span<const Detection> after,
                     float sure_score = 0);

inline bool scenery_changed(std::span<const Detection> before, std::span<const Detection> after,
                            float threshold = kChangeThreshold) {
  return largest_motion(before, after) > threshold;
}

}  // namespace offramp
