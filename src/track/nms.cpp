#include "track/nms.h"

#include <cmath>
#include <map>
#include <numeric>

#include "offramp/detection_ops.h"
#include "offramp/error.h"

namespace offramp {

std::vector<int64_t> nms(std::span<const Box> boxes, std::span<const float> scores, float iou_threshold) {
  if (boxes.size() != scores.size())
    throw InputError("nms got ", boxes.size(), " boxes but ", scores.size(), " scores");
  checked("the IoU threshold", iou_threshold, 0, 1);
  for (const float score : scores) checked("a score", score, -INFINITY, INFINITY);
  std::vector<int64_t> order(boxes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });

  std::vector<int64_t> kept;
  std::vector<float> x1, y1, x2, y2;  // Of the kept boxes, apart, so that the comparisons vectorise.
  for (const int64_t index : order) {
    const Box box = boxes[index];
    int overlaps = 0;
#pragma omp simd reduction(+ : overlaps)
    for (size_t other = 0; other < kept.size(); ++other) {
      const Box better{x1[other], y1[other], x2[other], y2[other]};
      const float shared = box.intersection(better).area();
      overlaps +=
          shared / (box.width() * box.height() + better.width() * better.height() - shared) > iou_threshold
              ? 1
              : 0;
    }
    if (overlaps > 0) continue;
    kept.push_back(index);
    x1.push_back(box.x1);
    y1.push_back(box.y1);
    x2.push_back(box.x2);
    y2.push_back(box.y2);
  }
  return kept;
}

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
