#include "offramp/scenery_change.h"

#include "track/assignment.h"

namespace offramp {

std::vector<int> pair_boxes(std::span<const Detection> before, std::span<const Detection> after) {
  Eigen::MatrixXf gain(before.size(), after.size());
  for (Eigen::Index row = 0; row < gain.rows(); ++row) {
    for (Eigen::Index column = 0; column < gain.cols(); ++column) {
      const Detection& a = before[row];
      const Detection& b = after[column];
      if (a.track_id >= 0 && b.track_id >= 0) {
        gain(row, column) = a.track_id == b.track_id ? 2 : 0;
      } else {
        gain(row, column) = a.class_id == b.class_id ? iou(a.box, b.box) : 0;
      }
    }
  }
  return best_assignment(gain);
}

float largest_motion(std::span<const Detection> before, std::span<const Detection> after, float sure_score) {
  const std::vector<int> partners = pair_boxes(before, after);
  std::vector<bool> paired(after.size());
  float largest = 0;
  for (size_t index = 0; index < before.size(); ++index) {
    const Detection& object = before[index];
    if (partners[index] < 0) {
      if (object.score >= sure_score) return 1;
      continue;
    }
    const Detection& partner = after[partners[index]];
    paired[partners[index]] = true;
    if (std::max(object.score, partner.score) >= sure_score) {
      largest = std::max(largest, 1 - iou(object.box, partner.box));
    }
  }
  for (size_t index = 0; index < after.size(); ++index) {
    if (!paired[index] && after[index].score >= sure_score) return 1;
  }
  return largest;
}

}  // namespace offramp
