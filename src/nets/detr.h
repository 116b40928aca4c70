#pragma once

#include "nets/model_config.h"
#include "nets/network.h"

#include "store/weights.h"

namespace offramp {

/// DETR (Carion et al., 2020), with the tensor names that `transformers` saves.
bool is_detr(const Weights& weights);
Network make_detr(const Weights& weights, const ModelConfig& config, const Backend& backend);

}  // namespace offramp
