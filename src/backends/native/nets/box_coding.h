#pragma once

#include <cmath>

#include "offramp/detection_ops.h"
#include "offramp/frame.h"

namespace offramp {

/// Moves and stretches `box` by four predicted numbers, and clips it to the picture.
inline Box decode_box(const Box& box, const float* deltas, float centre_weight, float size_weight,
                      Size picture) {
  constexpr float kLargestGrowth = 4.135166556742356F;  // ln(1000 / 16)
  const auto along = [&](float low, float length, int axis, int limit) {
    const float centre = deltas[axis] / centre_weight * length + (low + 0.5F * length);
    const float half = 0.5F * (std::exp(std::min(deltas[2 + axis] / size_weight, kLargestGrowth)) * length);
    return std::pair(std::clamp<float>(centre - half, 0, limit), std::clamp<float>(centre + half, 0, limit));
  };
  const auto [x1, x2] = along(box.x1, box.width(), 0, picture.width);
  const auto [y1, y2] = along(box.y1, box.height(), 1, picture.height);
  return {x1, y1, x2, y2};
}

}  // namespace offramp
