#pragma once

#include "backends/native/nets/model_config.h"

namespace offramp {

/// Faster R-CNN (Ren et al., 2015) on a ResNet with a feature pyramid, as torchvision builds it.
bool is_faster_rcnn(const Weights& weights);
Network make_faster_rcnn(const Weights& weights, const ModelConfig& config, const Backend& backend);

}  // namespace offramp
