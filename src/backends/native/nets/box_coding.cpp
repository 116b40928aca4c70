#include "backends/native/nets/box_coding.h"

#include <map>

namespace offramp {

std::vector<Detection> suppress_by_class(const std::vector<Detection>& candidates, float iou_threshold,
                                         size_t most) {
  std::map<int, std::pair<std::vector<Box>, std::vector<float>>> classes;
  for (const Detection& candidate : candidates) {
    classes[candidate.class_id].first.push_back(candidate.box);
    classes[candidate.class_id].second.push_back(candidate.score);
  }
  std::vector<Detection> kept;
  for (const auto& [class_id, members] : classes) {
    const auto& [boxes, scores] = members;
    for (const int64_t index : nms(boxes, scores, iou_threshold))
      kept.push_back({boxes[index], scores[index], class_id});
  }
  std::stable_sort(kept.begin(), kept.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  kept.resize(std::min(kept.size(), most));
  return kept;
}

}  // namespace offramp
