#pragma once

#include "nets/network.h"
#include "nets/read_layers.h"

namespace offramp {

/// ResNet v1.5 as four stages, the stem being part of the first. Depth and block type come from the weights.
std::unique_ptr<Backbone> make_resnet(const Weights& weights, const LayerSettings& settings);

}  // namespace offramp
