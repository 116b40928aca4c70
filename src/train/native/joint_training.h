#pragma once

#include "backends/native/nets/model_parts.h"
#include "train/native/picture_set.h"
#include "train/native/softmax_fit.h"

namespace offramp {

/// Trains the whole network on a weighted sum of two cross-entropies, as the AdaEE paper does: that of the
/// side branch (batch norm, global average pool, linear) and that of the last layer. The two start from
/// `branch` and `last`. The backbone's batch norms keep their statistics. Returns the new weights.
TensorMap train_jointly(const ModelParts& model, const std::vector<Example>& examples,
                        const LinearWeights& branch, const LinearWeights& last,
                        const TrainExitsOptions& options);

}  // namespace offramp
