#pragma once

#include "backends/native/nets/model_config.h"
#include "backends/native/nets/network.h"
#include "backends/native/store/weights.h"

namespace offramp {

/// MobileNetV2 (Sandler et al., 2018), with timm's or torchvision's tensor names.
/// Stage `i` ends with torchvision's `features[i + 1]`: the stem belongs to the first block.
bool is_mobilenet_v2(const Weights& weights);
Network make_mobilenet_v2(const Weights& weights, const ModelConfig& config, const Backend& backend);

}  // namespace offramp
