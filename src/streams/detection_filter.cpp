#include "streams/detection_filter.h"

#include <ATen/core/Tensor.h>

#include "offramp/error.h"

namespace offramp {

Size size_of(const at::Tensor& input) {
  return {static_cast<int>(input.size(3)), static_cast<int>(input.size(2))};
}

DetectionFilter::DetectionFilter(const EarlyExitModel& model, const std::vector<std::string>& classes,
                                 float min_score)
    : wanted_(model.labels().size(), classes.empty()),
      min_score_(checked("the minimum score", min_score, 0, 1)) {
  for (const int id : model.class_ids(classes)) wanted_[id] = true;
}

std::vector<Detection> DetectionFilter::operator()(std::vector<Detection> candidates, Size input,
                                                   Size frame) const {
  const Box picture{0, 0, static_cast<float>(frame.width), static_cast<float>(frame.height)};
  for (Detection& found : candidates) {
    found.box = found.box
                    .scaled(picture.x2 / static_cast<float>(input.width),
                            picture.y2 / static_cast<float>(input.height))
                    .intersection(picture);
  }
  std::erase_if(candidates,
                [&](const Detection& found) { return found.score < min_score_ || !wanted_[found.class_id]; });
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a.score > b.score; });
  return candidates;
}

}  // namespace offramp
