#pragma once

#include "backends/native/nets/model_config.h"

namespace offramp {

/// Faster R-CNN's region proposal network, over the five levels of a feature pyramid.
class RegionProposals {
 public:
  RegionProposals(const Weights& weights, int64_t channels, const ModelConfig& config,
                  const Backend& backend);

  /// The boxes likeliest to hold an object, best first, in the pixels of the unpadded input.
  std::vector<Box> operator()(std::span<const at::Tensor> levels, Size input) const;

 private:
  void add_candidates(const at::Tensor& maps, int level, Size stride, Size input,
                      std::vector<Detection>& candidates) const;

  std::vector<std::vector<Box>> anchors_;  // For each level, centred on 0.
  int count_;
  Conv hidden_;
  Conv predictor_;  // For each anchor its objectness, and then for each its four box deltas.
};

}  // namespace offramp
