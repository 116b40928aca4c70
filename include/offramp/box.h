#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace offramp {

struct Box {
  float x1 = 0, y1 = 0, x2 = 0, y2 = 0;

  float width() const { return x2 - x1; }
  float height() const { return y2 - y1; }
  float area() const { return std::max(width(), 0.0F) * std::max(height(), 0.0F); }
  Box scaled(float across, float down) const { return {x1 * across, y1 * down, x2 * across, y2 * down}; }
  Box moved(float across, float down) const { return {x1 + across, y1 + down, x2 + across, y2 + down}; }
  /// About its centre.
  Box grown(float factor) const {
    const float across = width() * (factor - 1) / 2, down = height() * (factor - 1) / 2;
    return {x1 - across, y1 - down, x2 + across, y2 + down};
  }
  Box intersection(const Box& other) const {
    return {std::max(x1, other.x1), std::max(y1, other.y1), std::min(x2, other.x2), std::min(y2, other.y2)};
  }
  /// The smallest box that holds both.
  Box joined(const Box& other) const {
    return {std::min(x1, other.x1), std::min(y1, other.y1), std::max(x2, other.x2), std::max(y2, other.y2)};
  }
  bool operator==(const Box&) const = default;
};

inline float iou(const Box& a, const Box& b) {
  const float shared = a.intersection(b).area();
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

struct Detection {
  Box box;
  float score = 1;
  int class_id = 0;
  std::string label{};
  int track_id = -1;  ///< -1 when the box has no identity.
  bool operator==(const Detection&) const = default;
};

inline void sort_best_first(std::vector<Detection>& boxes) {
  std::ranges::stable_sort(boxes, std::greater(), &Detection::score);
}

}  // namespace offramp
