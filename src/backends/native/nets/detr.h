#pragma once

#include "backends/native/nets/model_config.h"
#include "backends/native/nets/network.h"

#include "backends/native/store/weights.h"

namespace offramp {

/// DETR (Carion et al., 2020), with the tensor names that `transformers` saves.
bool is_detr(const Weights& weights);
Network make_detr(const Weights& weights, const ModelConfig& config, const Backend& backend);

}  // namespace offramp
