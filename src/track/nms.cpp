#include <cmath>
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

}  // namespace offramp
