#pragma once

#include "backends/native/nets/model_config.h"
#include "backends/native/nets/network.h"
#include "backends/native/nets/read_layers.h"

namespace offramp {

/// ResNet v1.5 as four stages, the stem being part of the first. Depth and block type come from the weights.
std::unique_ptr<Backbone> make_resnet(const Weights& weights, const LayerSettings& settings);

/// The classifier, whose tensor names are the same in timm and torchvision.
bool is_resnet_classifier(const Weights& weights);
Network make_resnet_classifier(const Weights& weights, const ModelConfig& config, const Backend& backend);

}  // namespace offramp
