#pragma once

#include "offramp/model.h"

namespace offramp {

/// Of a [1, 3, H, W] input.
Size size_of(const at::Tensor& input);

/// Turns a model's candidates into what a user asked to see.
class DetectionFilter {
 public:
  /// No `classes` means all of them.
  DetectionFilter(const EarlyExitModel& model, const std::vector<std::string>& classes, float min_score);

  /// Keeps the wanted boxes, best first, moved from the input's pixels into the frame's and clipped to it.
  std::vector<Detection> operator()(std::vector<Detection> candidates, Size input, Size frame) const;

 private:
  std::vector<bool> wanted_;
  float min_score_;
};

}  // namespace offramp
